#pragma once

// The vector loops that only gradients need. The templates are for float32 and float64.

#include <runnel/detail/kernels/convolution_loops.hpp>
#include <runnel/detail/kernels/microkernel.hpp>

#include <algorithm>
#include <array>
#include <span>

namespace runnel::detail {

/// A few rows of a GEMM whose left operand is transposed, summed as outer products. Neither operand is packed.
template <class T>
struct OuterTile {
  std::array<const T*, max_tile_rows> rows;
  std::span<const Index> steps;  // where in a row each step of depth is
  const T* right;
  T* sums;       // the products are added to these
  Index stride;  // between the rows of `right`, and those of `sums`
};

template <class T>
struct OuterLoops {
  Index lanes = 1;
  Index panel_vectors = 1;
  /// `loops[v - 1]` computes a panel of `v` vectors.
  std::array<void (*)(const OuterTile<T>&), max_tile_vectors> loops{};

  Index panel_columns() const { return lanes * panel_vectors; }
  /// The loop for the next panel, when so many columns remain. They must be whole vectors.
  auto for_columns(Index remaining) const { return loops[std::min(remaining / lanes, panel_vectors) - 1]; }
};

template <class T>
OuterLoops<T> vector_outer_tiles(InstructionSet instructions);

/// For the gradient of a filter by F(4x4, 3x3).
struct WinogradGradientLoops {
  WinogradSquareLoop gradient;  // from the output's pixels to points
  WinogradSquareLoop taps;      // from points to the filter's taps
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
