#pragma once

#include <runnel/detail/core/float8.hpp>
#include <runnel/detail/kernels/unary_launch.hpp>
#include <runnel/detail/ops/arithmetic.hpp>
#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/cast.hpp>

#include <algorithm>
#include <bit>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>

namespace runnel {
namespace detail {

template <class To, class From>
void convert_all(const void* from, void* to, Index count) {
  const auto* x = static_cast<const From*>(from);
  std::transform(x, x + count, static_cast<To*>(to), [](From value) { return convert<To>(value); });
}

template <class To, class From>
void scalar_cast(const UnaryBlock& block) {
  for (Index row = 0; row < block.rows; ++row) {
    convert_all<To, From>(static_cast<const From*>(block.x) + row * block.x_row_stride,
                          static_cast<To*>(block.y) + row * block.y_row_stride, block.columns);
  }
}

/// One of the types is a float8. The block's parameter is how many of the low bits of a float64 are cut off first.
template <class To, class From>
void float8_cast(const UnaryBlock& block) {
  using Exact = std::conditional_t<std::same_as<From, double>, double, float>;
  const std::uint64_t mask = ~std::uint64_t{0} << static_cast<unsigned>(block.parameter);
  const auto* x = static_cast<const From*>(block.x);
  std::transform(x, x + block.columns, static_cast<To*>(block.y), [mask](From value) {
    const auto wide = static_cast<double>(static_cast<Exact>(value));
    return convert<To>(detail::is_nan(wide) ? wide : std::bit_cast<double>(std::bit_cast<std::uint64_t>(wide) & mask));
  });
}

inline int fraction_bits(DType dtype) {
  switch (dtype) {
    case DType::float8_e5m2: return 2;
    case DType::float8_e4m3fn: return 3;
    case DType::bfloat16: return 7;
    case DType::float16: return 10;
    case DType::float32:
    case DType::complex64: return 23;
    default: return 52;
  }
}

/// Zeroes the lowest bits of the fraction, so that a conversion to a narrower type has nothing to round.
template <std::floating_point T>
void truncate_all(const T* from, T* to, Index count, int bits) {
  using Word = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
  std::transform(from, from + count, to, [mask = ~Word{0} << static_cast<unsigned>(bits)](T x) {
    return detail::is_nan(x) ? x : std::bit_cast<T>(std::bit_cast<Word>(x) & mask);
  });
}

}  // namespace detail

template <>
struct Kernel<ops::Cast, Cpu> : detail::HasFormula {
  template <class Lazy = void>
  static Launch bind(Binding& op) {
    const DType from = op.dtype(0);
    const DType to = op.output_dtype();
    if (from == to) return op.view();
    const bool has_float8 = dtypes::float8s.contains(from) || dtypes::float8s.contains(to);
    const DTypeSet types = has_float8 ? dtypes::floats | dtypes::float8s : castable;
    if (!types.contains(from) || !types.contains(to)) fail(Code::unimplemented, "cannot cast {} to {}", from, to);
    if (has_float8) {
      const int cut =
          op.attribute<bool>("Truncate") ? detail::fraction_bits(DType::float64) - detail::fraction_bits(to) : 0;
      return detail::bind_unary(op, float8_loop_for<Lazy>(from, to), static_cast<float>(cut));
    }
    const Loop loop = loop_for<Lazy>(from, to, op.instruction_set());
    const int bits = truncated_bits(op, from, to);
    if (bits == 0) return detail::bind_unary(op, loop);
    const Index count = op.shape(0).size();
    const bool is_single = from == DType::float32 || from == DType::complex64;
    return is_single ? truncating<float>(op, loop, count, bits) : truncating<double>(op, loop, count, bits);
  }

  template <class Lazy = void>
  static detail::Formula formula(Inference& op, InstructionSet instructions) {
    const DType from = op.dtype(0);
    const DType to = op.output_dtype();
    if (from == to) return detail::Formula::of_view(op);
    if (!(dtypes::reals | dtypes::booleans).contains(from) || dtypes::float8s.contains(to) ||
        truncated_bits(op, from, to) > 0)
      return {};
    return detail::Formula::of_map(
        op, {ops::Cast::name, detail::Primitive::erased(loop_for<Lazy>(from, to, instructions))});
  }

 private:
  using Loop = detail::UnaryLoop;

  static constexpr DTypeSet castable = dtypes::all - dtypes::strings;

  template <class Lazy>
  static Loop loop_for(DType from, DType to, InstructionSet instructions) {
    return dispatch<castable, Loop>(from, [&]<class From>() {
      return dispatch<castable, Loop>(to, [&]<class To>() {
        if constexpr (detail::HasVectorCast<To, From>) {
          return detail::vector_cast<To, From>(instructions);
        } else {
          return &detail::scalar_cast<To, From>;
        }
      });
    });
  }

  template <class Lazy>
  static Loop float8_loop_for(DType from, DType to) {
    return detail::dispatch_any_float<Loop>(from, [&]<class From>() {
      return detail::dispatch_any_float<Loop>(to, []<class To>() -> Loop {
        if constexpr (Element<From> && Element<To>) {
          return nullptr;
        } else {
          return &detail::float8_cast<To, From>;
        }
      });
    });
  }

  /// How many bits of the fraction are cut off before the conversion.
  static int truncated_bits(const detail::NodeView& op, DType from, DType to) {
    if (!op.attribute<bool>("Truncate") || !can_truncate(from, to)) return 0;
    return std::max(detail::fraction_bits(from) - detail::fraction_bits(to), 0);
  }

  /// Whether the attribute `Truncate` applies to these types. Between any others, TensorFlow ignores it and rounds.
  static bool can_truncate(DType from, DType to) {
    if (to == DType::bfloat16) return from == DType::float32;
    return (dtypes::inexact - dtypes::halves).contains(from) && dtypes::inexact.contains(to);
  }

  template <class T>
  static Launch truncating(Binding& op, Loop loop, Index count, int bits) {
    const Index parts = dtypes::complexes.contains(op.dtype(0)) ? 2 * count : count;
    return [=, truncated = op.scratch<T>(parts)](const Call& call) {
      detail::truncate_all(call.input<T>(0), call[truncated], parts, bits);
      loop({call[truncated], call.output(), count});
    };
  }
};

// This is a copy and not a view, since a feed of bytes need not be aligned for wider elements.
template <>
struct Kernel<ops::Bitcast, Cpu> {
  static Launch bind(Binding& op) {
    return [bytes = op.shape(0).size() * size_of(op.dtype(0))](const Call& call) {
      std::memcpy(call.output(), call.input(0), bytes);
    };
  }
};

}  // namespace runnel
