#pragma once

// The float32 loops that work along rows or down columns, compiled once for each instruction set.

#include <runnel/detail/kernels/formula.hpp>
#include <runnel/kernels/binding.hpp>

#include <optional>

namespace runnel::detail {

/// Rows of an operand, and of a dense result that may take its place.
struct RowBlock {
  const float* x = nullptr;
  float* y = nullptr;
  Index rows = 1;
  Index columns = 1;
  Index x_row_stride = 0;
  float parameter = 0;
};

using RowLoop = void (*)(const RowBlock&);

template <RowFunction function>
RowLoop vector_rows(InstructionSet instructions);

/// Gives the sum of each column, over `parameter`.
RowLoop vector_column_sums(InstructionSet instructions);

template <RowFunction function>
Primitive row_primitive(InstructionSet instructions, float parameter = 0) {
  return {function, Primitive::erased(vector_rows<function>(instructions)), parameter};
}

/// The kernel that applies a loop to each of `rows` equal parts of input 0.
Launch bind_rows(Binding& op, RowLoop loop, Index rows);

/// A tensor seen as `[outer, length, inner]`, of which the middle is reduced.
struct ReducedRun {
  Index outer;
  Index length;
  Index inner;

  /// Nothing unless there is something to reduce, and it lies along neighbouring axes.
  static std::optional<ReducedRun> of(const Shape& shape, const Dims& axes);
};

/// The kernel that sums or averages input 0 along a run.
Launch bind_column_sums(Binding& op, const ReducedRun& run, bool averages);

}  // namespace runnel::detail
