#pragma once

#include "elements.cuh"
#include "for_each.cuh"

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

struct CastKernel {
  static Launch bind(Binding& op) {
    using Body = Convert<float, Half, BFloat16, double, std::int32_t, std::int64_t, std::uint8_t, bool>;
    const DType from = op.dtype(0);
    const DType to = op.output_dtype();
    if (from == to) return op.view();
    if (!Body::types.contains(from) || !Body::types.contains(to) || op.attribute<bool>("Truncate")) return op.decline();
    return [from, to, size = op.shape(0).size(), &stream = op.stream<GpuStream>()](const Call& call) {
      for_each(stream, size, Body{{call.input(0), from}, {call.output(), to}});
    };
  }
};

}  // namespace detail::nvidia

template <>
struct Kernel<ops::Cast, cuda::Gpu> : detail::nvidia::CastKernel {};

}  // namespace runnel
