#pragma once

#include <runnel/detail/core/loop_nest.hpp>
#include <runnel/detail/kernels/lines.hpp>
#include <runnel/detail/kernels/row_loops.hpp>
#include <runnel/detail/kernels/widest.hpp>
#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/reduce.hpp>

#include <algorithm>
#include <complex>
#include <concepts>
#include <cstdint>
#include <optional>
#include <type_traits>

namespace runnel {
namespace detail {

/// The type in which a long sum of `T` neither overflows nor loses its small terms.
template <class T>
using Wide = std::conditional_t<std::integral<T>, std::conditional_t<std::is_signed_v<T>, std::int64_t, std::uint64_t>,
                                std::conditional_t<Complex<T>, std::complex<double>, double>>;

/// Combines each element of `from` into the element of `totals` that the nest pairs it with.
template <class Op, class T, class Total>
void reduce_into(const LoopNest<2>& nest, const T* from, Total* totals, StopCheck& stop) {
  const Index count = nest.columns.size;
  for (Index block = 0, blocks = nest.blocks(); block < blocks; ++block) {
    const auto [first, result] = nest.block_start(block);
    if (nest.columns.strides[1] != 0) {
      fold_columns<Op>(static_cast<const Loaded<T>*>(static_cast<const void*>(from + first)), nest.rows.size, count,
                       static_cast<Loaded<Total>*>(static_cast<void*>(totals + result)), stop,
                       [](Loaded<T> x) { return static_cast<Loaded<Total>>(x); });
      continue;
    }
    for (Index row = 0; row < nest.rows.size; ++row, stop.after(count)) {
      Total& total = totals[result + row * nest.rows.strides[1]];
      total = Op::combine(total, fold_line<Op, Total>(from + first + row * count, count));
    }
  }
}

template <class T>
T mean_of(T total, Index count) {
  if constexpr (std::integral<T>) {
    return count == 0 ? 0 : total / static_cast<T>(count);
  } else {
    if (Complex<T> && count == 0) return 0;  // in TensorFlow, only a real mean of nothing is NaN
    return total / static_cast<double>(count);
  }
}

/// Pairs the elements of input 0 with the results that they belong to, from an axis on.
inline LoopNest<2> reduction_nest(const Binding& op, int first_axis = 0) {
  const Dims dims = op.shape(0).dims();
  Dims kept = dims;
  for (const Index axis : op.integers(1)) kept[normalize_axis(axis, static_cast<int>(dims.size()))] = 1;
  Dims sizes = dims;
  std::fill_n(sizes.begin(), first_axis, 1);
  return {sizes, {row_major_strides(dims), broadcast_strides(kept, dims.size())}};
}

/// How many of the first axes of input 0 cut it into parts that have results of their own, for threads to share out.
inline int parallel_axes(const Binding& op) {
  const Index least_part = op.dtype(0) == DType::boolean ? 4096 : 256;
  const Shape shape = op.shape(0);
  const std::vector<bool> reduced = mark_axes(op.integers(1), shape.rank());
  int axes = 0;
  while (axes < shape.rank() && !reduced[axes] && shape.size(axes + 1, shape.rank()) >= least_part) ++axes;
  return axes;
}

template <class Op>
constexpr std::optional<RowFunction> row_function_of() {
  if (std::same_as<Op, ops::Sum>) return RowFunction::sum;
  if (std::same_as<Op, ops::Mean>) return RowFunction::mean;
  if (std::same_as<Op, ops::Max>) return RowFunction::maximum;
  if (std::same_as<Op, ops::Min>) return RowFunction::minimum;
  return std::nullopt;
}

}  // namespace detail

template <std::derived_from<detail::AxisFold> Op>
struct Kernel<Op, Cpu> : detail::HasFormulaIf<detail::row_function_of<Op>().has_value()> {
  template <DTypeSet types = Op::types>
  static Launch bind(Binding& op) {
    const Index results = op.output_shape().size();
    const Index terms = op.shape(0).size() / results;
    if (terms == 1) return op.view();
    const int outer_axes = detail::parallel_axes(op);
    const detail::LoopNest<2> nest = detail::reduction_nest(op, outer_axes);
    const Index parts = op.shape(0).size(0, outer_axes);
    const Index each = results / parts;
    const Cost cost{static_cast<double>(each * terms) * 2 * Cost::of_moving_an_element};
    return op.dispatch<types>([&]<class T>() -> Launch {
      if constexpr (function && detail::VectorFloat<T>) {
        if (Launch launch = bind_vector_loop<T>(op)) return launch;
      }
      using Total = std::conditional_t<Op::accumulates, detail::Wide<T>, T>;
      auto reduce = &detail::reduce_into<Op, T, Total>;
      if constexpr (detail::OneOf<T, std::int32_t, std::int64_t, float>)
        reduce = detail::widest<&detail::reduce_into<Op, T, Total>>(op.instruction_set());
      return [=, totals = op.scratch<Total>(results)](const Call& call) {
        call.parallel_for(parts, cost, [&](Index first, Index last) {
          StopCheck stop = call.stop_check();
          for (Index at = first * each; at < last * each; at += each) {
            Total* part = call[totals] + at;
            stop.fill(part, each, Op::template identity<Total>());
            reduce(nest, call.input<T>(0) + at * terms, part, stop);
            std::transform(part, part + each, call.output<T>() + at, [&](Total total) {
              if constexpr (std::derived_from<Op, detail::DividesByCount>) total = detail::mean_of(total, terms);
              return static_cast<T>(total);
            });
          }
        });
      };
    });
  }

  template <DTypeSet types = Op::types>
  static detail::Formula formula(Inference& op, InstructionSet instructions) {
    const auto run = detail::ReducedRun::of(op.shape(0).dims(), op.integers(1).value_or(Dims()));
    if (!run || run->inner > 1) return {};
    return detail::Formula::for_dtype<types>(op.dtype(0), [&]<class T>() {
      return detail::Formula::of_rows(op, detail::row_primitive<*function, T>(instructions), run->outer);
    });
  }

 private:
  static constexpr std::optional<detail::RowFunction> function = detail::row_function_of<Op>();

  /// The kernel that uses a vector loop, or an empty one if none fits these axes.
  template <class T>
  static Launch bind_vector_loop(Binding& op) {
    const auto run = detail::ReducedRun::of(op.shape(0), op.integers(1));
    if (!run) return {};
    if (run->inner == 1)
      return detail::bind_rows(op, detail::vector_rows<*function, T>(op.instruction_set()), run->outer);
    using detail::Intrinsic;
    constexpr Intrinsic extreme = function == detail::RowFunction::maximum ? Intrinsic::maximum : Intrinsic::minimum;
    const detail::RowLoop loop =
        detail::vector_columns<Op::accumulates ? Intrinsic::add : extreme, T>(op.instruction_set());
    return detail::bind_columns(op, loop, *run, function == detail::RowFunction::mean);
  }
};

template <std::derived_from<detail::Scan> Op>
struct Kernel<Op, Cpu> {
  template <DTypeSet types = Op::types>
  static Launch bind(Binding& op) {
    const detail::Lines lines(op.shape(0), op.integer(1));
    const bool exclusive = op.attribute<bool>("exclusive");
    const Index step = op.attribute<bool>("reverse") ? -lines.stride : lines.stride;
    const Index steps =
        std::min<Index>(lines.stride, 64);  // the cost of an element, whose page may be touched first here
    return op.dispatch<types>([&]<class T>() {
      return [=](const Call& call) {
        StopCheck stop = call.stop_check();
        for (Index line = 0; line < lines.count; ++line) {
          Index at = lines.start(line) + (step < 0 ? (lines.length - 1) * lines.stride : 0);
          T total = Op::template identity<T>();
          for (Index i = 0; i < lines.length; ++i, at += step, stop.after(steps)) {
            const T before = std::exchange(total, Op::combine(total, call.input<T>(0)[at]));
            call.output<T>()[at] = exclusive ? before : total;
          }
        }
      };
    });
  }
};

}  // namespace runnel
