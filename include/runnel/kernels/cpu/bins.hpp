#pragma once

#include <runnel/detail/kernels/index_input.hpp>
#include <runnel/detail/ops/arithmetic.hpp>
#include <runnel/kernels/cpu/generate.hpp>
#include <runnel/kernels/cpu/search.hpp>
#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/bins.hpp>

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <vector>

namespace runnel {
namespace detail {

/// How many of the sorted bounds are left of the value. Unlike the standard searches, it is defined for unsorted ones.
template <class Op, class T, class Bound>
Index count_left_of(T value, const Bound* bounds, Index count) {
  Index first = 0;
  while (count > 0) {
    const Index half = count / 2;
    const bool is_left = Op::template is_left_of<std::common_type_t<T, Bound>>(bounds[first + half], value);
    first += is_left ? half + 1 : 0;
    count = is_left ? count - half - 1 : half;
  }
  return first;
}

}  // namespace detail

template <std::derived_from<detail::Counting> Op>
struct Kernel<Op, Cpu> {
  static Launch bind(Binding& op) {
    const detail::IndexInput values(op, 0);
    const Index bins = op.output_shape().back();
    const Index rows = op.output_shape().size() / bins;
    const Index width = values.size() / rows;
    const bool weighs = op.shape(2).size() > 0;
    const bool only_marks = Op::only_marks(op);
    return dispatch<Op::types, Launch>(op.output_dtype(), [&]<class T>() {
      return [=](const Call& call) {
        call.stop_check().fill(call.output<T>(), rows * bins, T{});
        StopCheck stop = call.stop_check();
        for (Index row = 0; row < rows; ++row) {
          T* const counts = call.output<T>() + row * bins;
          const T* const weights = weighs ? call.input<T>(2) + row * width : nullptr;
          stop.for_each(width, [=, &call, &values, start = row * width](Index i) {
            const Index bin = values(call, start + i);
            require(bin >= 0, "the negative value {} cannot be counted", bin);
            if (bin < bins)
              counts[bin] = only_marks ? T{1} : detail::plus(counts[bin], weights != nullptr ? weights[i] : T{1});
          });
        }
      };
    });
  }
};

template <>
struct Kernel<ops::Bucketize, Cpu> {
  template <class Lazy = void>
  static Launch bind(Binding& op) {
    return op.dispatch<ops::Bucketize::types>([&]<class T>() {
      return [size = op.shape(0).size(), bounds = op.attribute<std::vector<float>>("boundaries")](const Call& call) {
        call.stop_check().for_each(size, [&](Index i) {
          call.output<std::int32_t>()[i] = static_cast<std::int32_t>(
              detail::count_left_of<ops::UpperBound>(call.input<T>(0)[i], bounds.data(), std::ssize(bounds)));
        });
      };
    });
  }
};

template <std::derived_from<detail::SortedSearch> Op>
struct Kernel<Op, Cpu> {
  static Launch bind(Binding& op) {
    const Index length = op.shape(0)[1];
    const Index width = op.shape(1)[1];
    const Index size = op.shape(1).size();
    const detail::PositionStore store = detail::position_store(op.output_dtype(), length + 1);
    return op.dispatch<Op::types>([&]<class T>() {
      return [=](const Call& call) {
        call.stop_check().for_each(size, [&](Index i) {
          store(call.output(), i,
                detail::count_left_of<Op>(call.input<T>(1)[i], call.input<T>(0) + i / width * length, length));
        });
      };
    });
  }
};

template <>
struct Kernel<ops::LinSpace, Cpu> {
  template <class Lazy = void>
  static Launch bind(Binding& op) {
    return op.dispatch<ops::LinSpace::types>([&]<class T>() {
      return [last = op.output_shape().size() - 1, instructions = op.instruction_set()](const Call& call) {
        const T start = *call.input<T>(0);
        const T stop = *call.input<T>(1);
        T* points = call.output<T>();
        const T step = (stop - start) / static_cast<T>(std::max<Index>(last, 1));
        detail::write_by_position<T>(call, instructions, last,
                                     [=](auto i) { return start + step * static_cast<T>(i); });
        points[last] = stop;
        points[0] = start;
      };
    });
  }
};

}  // namespace runnel
