#pragma once

// The loops that are compiled once for each instruction set. Each has a lookup of its own, so that a program links
// only those that its kernels use.

#include <runnel/core/shape.hpp>
#include <runnel/detail/core/unary_loop.hpp>
#include <runnel/detail/kernels/epilogue.hpp>
#include <runnel/devices/instruction_set.hpp>
#include <runnel/ops/op.hpp>

#include <concepts>
#include <cstdint>
#include <type_traits>

namespace runnel::detail {

/// Rows of two operands and of a result. Along a row, an operand moves or repeats one element.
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
  float parameter = 0;
  Index z_row_gap = 0;  // the elements between the end of one row and the start of the next
};

using BinaryLoop = void (*)(const BinaryBlock&);

/// Rows of booleans that choose `x` where they are true, and else `y`.
struct SelectBlock {
  BinaryBlock values;
  const void* condition = nullptr;
  Index row_stride = 0;
  bool moves = true;
};

using SelectLoop = void (*)(const SelectBlock&);

// Only the compiled part needs to know these.
struct BlockArray;
struct GateBlock;
struct Link;

/// Runs a chain of a cluster's cheap functions. The first link must load.
using ChainLoop = void (*)(const Link* links, const BlockArray* arrays, Index rows, Index columns);

/// The type as which a plain loop reads elements. Compilers vectorise the loads of bytes, but not those of `bool`.
template <class T>
using Loaded = std::conditional_t<std::same_as<T, bool>, std::uint8_t, T>;

/// The types that the elementwise loops compute in.
template <class T>
concept VectorFloat = std::same_as<T, float> || std::same_as<T, double>;

/// The loops of a function for both of those types. As members of one class, they are compiled by one line.
template <class Loop, auto function>
struct FloatLoops {
  static Loop float32(InstructionSet instructions);
  static Loop float64(InstructionSet instructions);
};

template <class Loop, auto function, VectorFloat T>
Loop float_loop(InstructionSet instructions) {
  if constexpr (std::same_as<T, float>) {
    return FloatLoops<Loop, function>::float32(instructions);
  } else {
    return FloatLoops<Loop, function>::float64(instructions);
  }
}

template <Intrinsic function, VectorFloat T = float>
UnaryLoop vector_unary(InstructionSet instructions) {
  return float_loop<UnaryLoop, function, T>(instructions);
}

template <Intrinsic function, VectorFloat T = float>
BinaryLoop vector_binary(InstructionSet instructions) {
  return float_loop<BinaryLoop, function, T>(instructions);
}

/// For complex64.
UnaryLoop vector_complex_exp(InstructionSet instructions);

/// The activations whose result is mostly multiplied by something, as in a swish, a GELU or a recurrent cell.
constexpr bool is_gate(Intrinsic function) {
  return function == Intrinsic::sigmoid || function == Intrinsic::tanh || function == Intrinsic::erf ||
         function == Intrinsic::erfc;
}

using GateLoop = void (*)(const GateBlock&);

/// A product with such an activation, in float32.
template <Intrinsic function>
GateLoop vector_gate(InstructionSet instructions);

/// For all types of the size of `Bits`, which is 32 or 64.
template <class Bits>
SelectLoop vector_select(InstructionSet instructions);

/// For float32 and float64.
template <class T>
ChainLoop vector_chain(InstructionSet instructions);

template <class T, class... Types>
concept OneOf = (std::same_as<T, Types> || ...);

template <class To, class From>
concept HasVectorCast =
    (std::same_as<To, float> &&
     OneOf<From, double, Half, BFloat16, std::int8_t, std::uint8_t, std::int16_t, std::int32_t, std::int64_t, bool>) ||
    (std::same_as<To, double> && OneOf<From, float, std::int32_t, std::int64_t, bool>) ||
    (std::same_as<From, float> && OneOf<To, Half, BFloat16, std::uint8_t, std::int32_t, std::int64_t, bool>) ||
    (std::same_as<From, double> && std::same_as<To, std::int32_t>);

/// For the pairs of `HasVectorCast`.
template <class To, class From>
UnaryLoop vector_cast(InstructionSet instructions);

/// The parts of an `Epilogue` that are applied in registers, starting at one element of the result. Null is absent.
struct EpilogueArgs {
  const float* bias = nullptr;
  const float* scale = nullptr;
  const float* shift = nullptr;
  const float* residual = nullptr;  // laid out as the result is
  const Epilogue::Bounds* clamp = nullptr;
};

/// No panel of a GEMM is wider, so no loop reads the bias, the scale or the shift further past the last channel.
inline constexpr int max_panel_columns = 64;

/// Applies those parts to some whole pixels, in place.
using EpilogueLoop = void (*)(const EpilogueArgs&, float* values, Index pixels, Index channels);

EpilogueLoop vector_epilogue(InstructionSet instructions);

}  // namespace runnel::detail
