#pragma once

// The loops that work along rows or down columns, compiled once for each instruction set.

#include <runnel/detail/kernels/formula.hpp>
#include <runnel/detail/kernels/vector_loops.hpp>
#include <runnel/detail/ops/dimensions.hpp>
#include <runnel/kernels/binding.hpp>

#include <algorithm>
#include <optional>

namespace runnel::detail {

/// Rows of an operand, and of a dense result that may take its place.
struct RowBlock {
  const void* x = nullptr;
  void* y = nullptr;
  Index rows = 1;
  Index columns = 1;
  Index x_row_stride = 0;
  double parameter = 0;
};

using RowLoop = void (*)(const RowBlock&);

/// Only float32 has `standardize`.
template <RowFunction function, VectorFloat T = float>
RowLoop vector_rows(InstructionSet instructions) {
  return float_loop<RowLoop, function, T>(instructions);
}

/// The loop that gives the maximum or the minimum of each column or, for `add`, its sum divided by `parameter`.
template <Intrinsic function, VectorFloat T = float>
RowLoop vector_columns(InstructionSet instructions) {
  return float_loop<RowLoop, function, T>(instructions);
}

template <RowFunction function, VectorFloat T = float>
Primitive row_primitive(InstructionSet instructions, float parameter = 0) {
  return {function, Primitive::erased(vector_rows<function, T>(instructions)), parameter};
}

/// A tensor seen as `[outer, length, inner]`, of which the middle is reduced.
struct ReducedRun {
  Index outer;
  Index length;
  Index inner;

  /// The view of a shape for a reduction over `axes`. There is none if nothing is reduced, or the reduced axes are not
  /// neighbours.
  static std::optional<ReducedRun> of(const Shape& shape, const Dims& axes);
};

/// The kernel that applies a loop to each of `rows` equal parts of input 0.
inline Launch bind_rows(Binding& op, RowLoop loop, Index rows) {
  const Index columns = op.shape(0).size() / rows;
  const Index results = op.output_shape().size() / rows;
  op.may_overwrite(0);
  op.count_operations(static_cast<double>(rows * columns));
  const Cost cost{static_cast<double>(columns + 8 * results) * Cost::of_moving_an_element};
  return [=, bytes = size_of(op.dtype(0))](const Call& call) {
    call.parallel_for(rows, cost, [&](Index first, Index last) {
      loop({call.input<std::byte>(0) + first * columns * bytes, call.output<std::byte>() + first * results * bytes,
            last - first, columns, columns});
    });
  };
}

inline std::optional<ReducedRun> ReducedRun::of(const Shape& shape, const Dims& axes) {
  const std::vector<bool> reduced = mark_axes(axes, shape.rank());
  ReducedRun run{1, 1, 1};
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (reduced[axis] && shape[axis] > 1 && run.inner > 1) return std::nullopt;
    (reduced[axis] ? run.length : (run.length > 1 ? run.inner : run.outer)) *= shape[axis];
  }
  return shape.size() > 0 && run.length > 1 ? std::optional(run) : std::nullopt;
}

/// The kernel that reduces input 0 along a run, with a loop from `vector_columns`.
inline Launch bind_columns(Binding& op, RowLoop loop, const ReducedRun& run, bool averages) {
  constexpr Index strip = 32;
  const Index matrices = run.outer;
  const Index rows = run.length;
  const Index columns = run.inner;
  const Index strips = ceil_div(columns, strip);
  op.count_operations(static_cast<double>(op.shape(0).size()));
  const Cost cost{static_cast<double>(rows * std::min(strip, columns)) * Cost::of_moving_an_element};
  return [=, bytes = size_of(op.dtype(0))](const Call& call) {
    // The loop reads along the rows, so it is given many strips at once.
    constexpr Index elements_between_checks = Index{1} << 24U;
    const Index width = std::max<Index>(elements_between_checks / std::max<Index>(rows, 1) / strip, 1) * strip;
    call.parallel_for_unsliced(matrices * strips, cost, [&](Index first, Index last) {
      StopCheck stop = call.stop_check();
      for (Index matrix = first / strips; matrix * strips < last; ++matrix) {
        const Index end = std::min((last - matrix * strips) * strip, columns);
        for (Index begin = std::max<Index>(first - matrix * strips, 0) * strip; begin < end; begin += width) {
          const Index count = std::min(width, end - begin);
          loop({call.input<std::byte>(0) + (matrix * rows * columns + begin) * bytes,
                call.output<std::byte>() + (matrix * columns + begin) * bytes, rows, count, columns,
                averages ? static_cast<double>(rows) : 1});
          stop.after(rows * count);
        }
      }
    });
  };
}

}  // namespace runnel::detail
