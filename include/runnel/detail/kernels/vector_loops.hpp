#pragma once

// The loops that are compiled once for each instruction set. Each has a lookup of its own, so that a program links
// only those that its kernels use.

#include <runnel/core/shape.hpp>
#include <runnel/detail/kernels/epilogue.hpp>
#include <runnel/devices/instruction_set.hpp>
#include <runnel/ops/op.hpp>

namespace runnel::detail {

/// For float32.
template <Intrinsic function>
UnaryLoop vector_unary(InstructionSet instructions);

/// Rows of two operands and of a dense result. Along a row, an operand moves or repeats one element.
struct BinaryBlock {
  const void* x = nullptr;
  const void* y = nullptr;
  void* z = nullptr;
  Index rows = 1;
  Index columns = 1;
  Index x_row_stride = 0;
  Index y_row_stride = 0;
  bool x_moves = true;
  bool y_moves = true;
};

using BinaryLoop = void (*)(const BinaryBlock&);

/// For float32.
template <Intrinsic function>
BinaryLoop vector_binary(InstructionSet instructions);

/// The parts of an `Epilogue` that are applied in registers, starting at one element of the result. Null is absent.
template <class T>
struct Finish {
  const T* bias = nullptr;
  const T* scale = nullptr;
  const T* shift = nullptr;
  const T* residual = nullptr;  // laid out as the result is
  const Epilogue::Bounds* clamp = nullptr;
};

/// A loop reads a `Finish`'s vectors at most so far past the last channel.
inline constexpr int max_panel_columns = 64;

/// Applies the parts of an epilogue to some whole pixels.
using FinishLoop = void (*)(const Finish<float>&, float* values, Index pixels, Index channels);

FinishLoop vector_finish(InstructionSet instructions);

}  // namespace runnel::detail
