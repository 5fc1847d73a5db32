#pragma once

#include <runnel/detail/core/strided_copy.hpp>
#include <runnel/detail/kernels/finite.hpp>
#include <runnel/detail/kernels/index_input.hpp>
#include <runnel/detail/kernels/slice_update.hpp>
#include <runnel/kernels/cpu/reduce.hpp>
#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/segment.hpp>

#include <algorithm>
#include <concepts>

namespace runnel {
namespace detail {

template <class T>
T empty_segment(EmptySegment kind, [[maybe_unused]] DType stored) {
  if constexpr (!Complex<T>) {
    if (kind == EmptySegment::lowest_finite) return lowest_finite<T>(stored);
    if (kind == EmptySegment::highest_finite) return highest_finite<T>(stored);
  }
  return kind == EmptySegment::one ? T{1} : T{};
}

using RowDivision = void (*)(void* rows, Index row, Index width, Index count);

template <class T>
void divide_row(void* rows, Index row, Index width, Index count) {
  T* totals = static_cast<T*>(rows) + row * width;
  std::transform(totals, totals + width, totals,
                 [count](T total) { return static_cast<T>(mean_of<Wide<T>>(total, count)); });
}

/// An unsorted reduction of single numbers, for which a call for each run of equal ids would cost more than its work.
template <class Rule, class T>
Launch bind_unsorted_elements(Binding& op, T empty) {
  return [empty, ids = IndexInput(op, 1), segments = op.output_shape().size()](const Call& call) {
    StopCheck stop = call.stop_check();
    stop.fill(call.output<T>(), segments, empty);
    stop.for_each(ids.size(), [&, x = call.input<T>(0), totals = call.output<T>()](Index i) {
      const Index id = ids(call, i);
      require(id < segments, "the segment id {} is outside [0, {})", id, segments);
      if (id >= 0) totals[id] = Rule::apply(totals[id], x[i]);
    });
  };
}

/// The same for sorted ids, which the shape rule has checked.
template <class Op, class T>
Launch bind_sorted_elements(Binding& op, T empty) {
  return [empty, ids = IndexInput(op, 1), segments = op.output_shape().size()](const Call& call) {
    StopCheck stop = call.stop_check();
    stop.fill(call.output<T>(), segments, empty);
    const T* const x = call.input<T>(0);
    for (Index first = 0, last = 0; first < ids.size(); first = last) {
      const Index id = ids(call, first);
      T total = x[first];
      for (last = first + 1; last < ids.size() && ids(call, last) == id; ++last)
        total = Op::Rule::apply(total, x[last]);
      if constexpr (std::derived_from<Op, DividesByCount>)
        total = static_cast<T>(mean_of<Wide<T>>(total, last - first));
      call.output<T>()[id] = total;
      stop.after(last - first);
    }
  };
}

/// Binds a segment reduction. `divide` turns the sum of a segment into its mean, and is null for the other reductions.
template <class Lazy = void>
Launch bind_segments(Binding& op, EmptySegment if_empty, DType stored, SliceUpdate combine, RowDivision divide) {
  const DType dtype = op.dtype(0);
  const Shape result = op.output_shape();
  const Index segments = result[0];
  const Index width = result.size() / segments;
  const Tensor empty = dispatch<dtypes::numbers - dtypes::halves, Tensor>(
      dtype, [&]<class T>() { return Tensor::scalar(empty_segment<T>(if_empty, stored)); });
  // Without a number of segments, a segment starts from its first row, since an empty one need not be neutral.
  const bool starts_from_row = op.input_count() == 2;
  return [=, ids = IndexInput(op, 1), fill = StridedCopy::fill(dtype, result.size()),
          copy = SliceCopy(dtype, width)](const Call& call) {
    StopCheck stop = call.stop_check();
    fill(empty.data(), call.output(), stop);
    const Index most_rows = std::max<Index>(StopCheck::interval / width, 1);
    for (Index first = 0, last = 0; first < ids.size(); first = last) {
      const Index id = ids(call, first);
      require(id < segments, "the segment id {} is outside [0, {})", id, segments);
      for (last = first + 1; last < ids.size() && ids(call, last) == id;) ++last;
      stop.after((last - first) * width);
      if (id < 0) continue;
      if (starts_from_row) copy(call.input(0), first, call.output(), id);
      for (Index row = first + Index{starts_from_row}; row < last; row += most_rows) {
        if (row > first + 1) stop.now();
        combine(call.input(0), row, call.output(), id, std::min(most_rows, last - row));
      }
      if (divide != nullptr) divide(call.output(), id, width, last - first);
    }
  };
}

}  // namespace detail

template <std::derived_from<detail::Segmented> Op>
struct Kernel<Op, Cpu> {
  static Launch bind(Binding& op) {
    const DType stored = op.dtype(0);
    const Index width = op.output_shape().size() / op.output_shape()[0];
    const auto bind_with = [&](detail::RowDivision divide) {
      return detail::bind_segments(op, Op::empty, stored,
                                   detail::SliceUpdate::of<typename Op::Rule>(op.dtype(0), width, op.instruction_set()),
                                   divide);
    };
    return op.dispatch<Op::types>([&]<class T>() {
      if constexpr (std::floating_point<T>) {
        if (const T empty = detail::empty_segment<T>(Op::empty, stored); width == 1) {
          return op.input_count() == 3 ? detail::bind_unsorted_elements<typename Op::Rule>(op, empty)
                                       : detail::bind_sorted_elements<Op>(op, empty);
        }
      }
      if constexpr (std::derived_from<Op, detail::DividesByCount>) return bind_with(&detail::divide_row<T>);
      return bind_with(nullptr);
    });
  }
};

}  // namespace runnel
