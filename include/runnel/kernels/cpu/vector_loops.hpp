#pragma once

// The loops that are compiled once for each instruction set. Each has a lookup of its own, so that a program links
// only those that its kernels use.

#include <runnel/core/shape.hpp>
#include <runnel/devices/instruction_set.hpp>
#include <runnel/kernels/epilogue.hpp>
#include <runnel/ops/op.hpp>
#include <runnel/ops/window.hpp>

#include <array>
#include <span>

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

/// A contiguous part of a row of a product's left operand.
struct Segment {
  Index offset;
  Index length;
};

inline constexpr int max_tile_rows = 6;
inline constexpr int max_tile_vectors = 4;
inline constexpr int max_panel_columns = 64;

/// A few rows of a product, across panels of packed weights that lie one after another.
template <class T>
struct Tile {
  std::array<const T*, max_tile_rows> rows{};
  std::span<const Segment> segments{};
  const T* weights = nullptr;  // [panel][depth][column]
  Index panels = 1;
  T* output = nullptr;
  Index output_stride = 0;
  bool accumulates = false;  // adds to what the output holds
  Finish<T> finish{};
  /// Weights to bring into cache meanwhile: a line for every four steps of depth.
  const std::byte* upcoming = nullptr;
};

template <class T>
struct TileLoops {
  Index lanes = 1;
  Index panel_vectors = 1;
  /// By the rows, then by the vectors of a panel, each less 1.
  std::array<std::array<void (*)(const Tile<T>&), max_tile_vectors>, max_tile_rows> loops{};

  Index panel_columns() const { return lanes * panel_vectors; }
};

/// For float32 and float64.
template <class T>
TileLoops<T> vector_tiles(InstructionSet instructions);

/// One line of a depthwise convolution's output.
template <class T>
struct DepthwiseLine {
  const T* const* lines;  // of the input, one for each line of the filter
  Index height;
  WindowAxis x;
  Index channels;
  const T* filter;
  const T* zeros;  // a pixel of padding
  T* output;
  Finish<T> finish;
};

template <class T>
using DepthwiseLoop = void (*)(const DepthwiseLine<T>&);

/// For float32 and float64.
template <class T>
DepthwiseLoop<T> vector_depthwise(InstructionSet instructions);

}  // namespace runnel::detail
