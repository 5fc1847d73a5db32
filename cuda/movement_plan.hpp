#pragma once

#include "movement_loops.hpp"

#include <runnel/kernels/kernel_set.hpp>

#include <vector>

namespace runnel::detail::nvidia {

/// An array in one of a kernel's operands, in its scratch memory, or of zeros.
struct OperandView {
  static constexpr int zeros = -1;
  static constexpr int scratch = -2;

  int operand;  // the outputs are numbered after the inputs
  Layout layout;

  static OperandView dense(int operand, const Dims& sizes) { return {operand, {0, row_major_strides(sizes)}}; }
  /// The first element, over and over.
  static OperandView repeated(int operand, const Dims& sizes) { return {operand, {0, Dims(sizes.size())}}; }
};

struct Move {
  Dims sizes;
  OperandView from;
  OperandView to;
};

/// The kernel that makes these copies in order, or a view if they would change nothing. It leaves all other inputs
/// unread. The scratch is of `scratch_size` elements.
Launch bind_moves(Binding& op, const std::vector<Move>& moves, Index scratch_size = 0);

/// The kernel that writes output 0 densely from a layout in input 0.
Launch bind_read(Binding& op, const Dims& sizes, Layout from);

/// Stands for the GPU in `KernelTable::add`, where the whole kernel is one function.
template <Launch (*function)(Binding&)>
struct BoundBy {};

/// The ops that pick elements by the values of a tensor, or by a table.
void add_picking_kernels(KernelTable& table);

}  // namespace runnel::detail::nvidia

template <class Op, runnel::Launch (*function)(runnel::Binding&)>
struct runnel::Kernel<Op, runnel::detail::nvidia::BoundBy<function>> {
  static Launch bind(Binding& op) { return function(op); }
};
