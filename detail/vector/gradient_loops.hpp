#pragma once

// The vector loops that only gradients need. The templates are for float32 and float64.

#include "layer_loops.hpp"

#include <algorithm>
#include <array>
#include <span>

namespace runnel::detail {

/// A few rows of a product whose left operand is transposed. Neither operand is packed.
template <class T>
struct OuterTile {
  std::array<const T*, max_tile_rows> rows;
  std::span<const Index> steps;  // where in a row each step of depth is
  const T* right;
  T* sums;       // to add to
  Index stride;  // of both
};

template <class T>
struct OuterLoops {
  Index lanes = 1;
  Index panel_vectors = 1;
  /// By the vectors of a panel, less 1.
  std::array<void (*)(const OuterTile<T>&), max_tile_vectors> loops{};

  Index panel_columns() const { return lanes * panel_vectors; }
  /// For a panel that starts so many whole vectors' columns before the end.
  auto for_columns(Index left) const { return loops[std::min(left / lanes, panel_vectors) - 1]; }
};

template <class T>
OuterLoops<T> vector_outer_tiles(InstructionSet instructions);

/// For the gradient of a filter by F(4x4, 3x3).
struct WinogradGradientLoops {
  WinogradSquareLoop gradient;  // from the output's pixels to points
  WinogradSquareLoop taps;      // from points
};

WinogradGradientLoops vector_winograd_gradient(InstructionSet instructions);

/// `sums += x * y` for each channel of some pixels. A stride may be 0.
template <class T>
struct PixelProducts {
  const T* x;
  Index x_stride;
  const T* y;
  Index y_stride;
  T* sums;
  Index sums_stride;
  Index count;
  Index channels;
};

template <class T>
using PixelProductLoop = void (*)(const PixelProducts<T>&);

template <class T>
PixelProductLoop<T> vector_pixel_products(InstructionSet instructions);

}  // namespace runnel::detail
