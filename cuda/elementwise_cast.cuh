#pragma once

#include "elements.cuh"
#include "for_each.cuh"

#include <runnel/detail/kernels/index_input.hpp>
#include <runnel/ops/cast.hpp>

#include <cstdint>

namespace runnel {
namespace detail::nvidia {

/// Between any two of `Types`.
template <class... Types>
struct Convert {
  static constexpr DTypeSet types = {dtype_of<Types>...};

  Source x;
  Target y;

  __device__ void operator()(Index i) const { ((x.dtype == dtype_of<Types> ? write(i, x.as<Types>(i)) : void()), ...); }

  template <class From>
  __device__ void write(Index i, From value) const {
    ((y.dtype == dtype_of<Types> ? y.put(i, convert<Types>(value)) : void()), ...);
  }
};

using ConvertAny = Convert<float, Half, BFloat16, double, std::int32_t, std::int64_t, std::uint8_t, bool>;

struct ConvertCount {
  std::int64_t count;
  Target y;

  __device__ void operator()(Index i) const { ConvertAny{{}, y}.write(i, count); }
};

struct CastKernel {
  static Launch bind(Binding& op) {
    const DType from = op.dtype(0);
    const DType to = op.output_dtype();
    if (from == to) return op.view();
    if (!ConvertAny::types.contains(from) || !ConvertAny::types.contains(to) || op.attribute<bool>("Truncate"))
      return op.decline();
    if (dtypes::indices.contains(from) && op.shape(0).size() == 1 && internals(op).memory_of_input(0) == nullptr)
      return bind_count(op);
    return [from, to, size = op.shape(0).size(), &stream = op.stream<GpuStream>()](const Call& call) {
      for_each(stream, size, ConvertAny{{call.input(0), from}, {call.output(), to}});
    };
  }

 private:
  /// A number that the host counts is the kernel's argument, and so needs no copy. One that follows from shapes, such
  /// as a mean's divisor, is the same in every run, so the kernel can also be recorded. An optimiser's steps cannot.
  static Launch bind_count(Binding& op) {
    const auto convert = [to = op.output_dtype(), &stream = op.stream<GpuStream>()](Index count, const Call& call) {
      for_each(stream, 1, ConvertCount{count, {call.output(), to}});
    };
    if (const auto known = op.elements(0); known.size() == 1 && known[0].has_value()) {
      op.leave_unread(0);
      return [convert, count = *known[0]](const Call& call) { convert(count, call); };
    }
    op.input_on_host(0);
    return [convert, count = IndexInput(op, 0)](const Call& call) { convert(count(call, 0), call); };
  }
};

}  // namespace detail::nvidia

template <>
struct Kernel<ops::Cast, cuda::Gpu> : detail::nvidia::CastKernel {};

}  // namespace runnel
