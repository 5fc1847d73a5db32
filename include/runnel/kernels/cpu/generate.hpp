#pragma once

#include <runnel/detail/core/loop_nest.hpp>
#include <runnel/detail/core/strided_copy.hpp>
#include <runnel/detail/kernels/variant_arithmetic.hpp>
#include <runnel/detail/kernels/widest.hpp>
#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/generate.hpp>

#include <algorithm>
#include <cstdint>
#include <memory>
#include <utility>

namespace runnel {
namespace detail {

inline Launch fill_with(const Binding& op, Tensor scalar) {
  return [fill = StridedCopy::fill(op.output_dtype(), op.output_shape().size()),
          scalar = std::move(scalar)](const Call& call) { fill(scalar.data(), call.output(), call.stop_check()); };
}

/// Sets each element to `value(position)`. The positions are int32 if they fit, since vectors convert only those.
template <class T, class Value>
void write_by_position(const Call& call, InstructionSet instructions, Index count, const Value& value) {
  T* const values = call.output<T>();
  if (!std::in_range<std::int32_t>(count))
    return call.stop_check().for_each(count, [&](Index i) { values[i] = value(i); });
  call.stop_check().in_ranges(count, [&](Index first, Index last) {
    run_widest_for<T>(instructions, [=] {
      const Value own = value;  // so that the compiler knows that no store changes it
      for (auto i = static_cast<std::int32_t>(first), end = static_cast<std::int32_t>(last); i < end; ++i)
        values[i] = own(i);
    });
  });
}

}  // namespace detail

template <>
struct Kernel<ops::Fill, Cpu> {
  static Launch bind(Binding& op) {
    return [fill = detail::StridedCopy::fill(op.output_dtype(), op.output_shape().size())](const Call& call) {
      fill(call.input(1), call.output(), call.stop_check());
    };
  }
};

template <>
struct Kernel<ops::ZerosLike, Cpu> {
  static Launch bind(Binding& op) {
    return op.dtype(0) == DType::variant ? detail::bind_variant_zeros()
                                         : detail::fill_with(op, Tensor(op.dtype(0), {}));
  }
};

template <>
struct Kernel<ops::OnesLike, Cpu> {
  template <class Lazy = void>
  static Launch bind(Binding& op) {
    return detail::fill_with(
        op, dispatch<ops::OnesLike::types, Tensor>(op.dtype(0), []<class T>() { return Tensor::scalar(T(1)); }));
  }
};

template <>
struct Kernel<ops::Range, Cpu> {
  template <class Lazy = void>
  static Launch bind(Binding& op) {
    return dispatch<ops::Range::types, Launch>(op.dtype(0), [&]<class T>() {
      using Number = detail::Computed<T>;
      return [count = op.output_shape().size(), instructions = op.instruction_set()](const Call& call) {
        const auto start = static_cast<Number>(*call.input<T>(0));
        const auto delta = static_cast<Number>(*call.input<T>(2));
        detail::write_by_position<T>(call, instructions, count, [=](auto i) {
          const Number steps = detail::rounded_to<T>(static_cast<Number>(i));
          return static_cast<T>(detail::plus(start, detail::rounded_to<T>(detail::times(steps, delta))));
        });
      };
    });
  }
};

template <>
struct Kernel<ops::OneHot, Cpu> {
  template <class Lazy = void>
  static Launch bind(Binding& op) {
    const Shape shape = op.output_shape();
    const int axis = ops::OneHot::depth_axis(op, shape.rank());
    constexpr DTypeSet index_types = dtypes::indices | DTypeSet{DType::uint8, DType::int8};
    return op.dispatch<index_types>([&]<class Position>() {
      return [fill = detail::StridedCopy::fill(op.output_dtype(), shape.size()),
              copy = detail::SliceCopy(op.output_dtype(), 1), count = op.shape(0).size(), depth = shape[axis],
              inner = shape.size(axis + 1, shape.rank())](const Call& call) {
        StopCheck stop = call.stop_check();
        fill(call.input(3), call.output(), stop);
        for (Index i = 0; i < count; ++i, stop.after()) {
          const Position hot = call.input<Position>(0)[i];
          if (detail::is_negative(hot) || hot >= depth) continue;
          copy(call.input(2), 0, call.output(), (i / inner * depth + hot) * inner + i % inner);
        }
      };
    });
  }
};

template <>
struct Kernel<ops::Where, Cpu> {
  template <class Lazy = void>
  static Launch bind(Binding& op) {
    return dispatch<ops::Where::types, Launch>(op.dtype(0), [&]<class T>() {
      return [shape = op.shape(0)](const Call& call) {
        auto* next = call.output<Index>();
        const T* values = call.input<T>(0);
        call.stop_check().for_each(shape.size(), [&](Index i) {
          if (ops::Where::is_true(values[i])) next = write_position(shape, i, next);
        });
      };
    });
  }

 private:
  static Index* write_position(const Shape& shape, Index flat, Index* position) {
    for (int axis = shape.rank() - 1; axis >= 0; flat /= shape[axis--]) position[axis] = flat % shape[axis];
    return position + shape.rank();
  }
};

}  // namespace runnel
