#pragma once

// The vector loops that only gradients need. All are for float32 and float64.

#include "layer_loops.hpp"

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
};

template <class T>
OuterLoops<T> vector_outer_tiles(InstructionSet instructions);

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

/// One position of a pooling window. Each channel's gradient is added to `sums` where the first maximum is.
template <class T>
struct MaximumWindow {
  const T* corner;
  T* sums;
  Index height;
  Index width;
  Index line_stride;
  Index channels;
  const T* gradient;
};

template <class T>
using MaximumLoop = void (*)(const MaximumWindow<T>&);

template <class T>
MaximumLoop<T> vector_maximum_gradient(InstructionSet instructions);

}  // namespace runnel::detail
