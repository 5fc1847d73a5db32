#pragma once

// The vector loops of products and convolutions, which only the compiled part calls.

#include <runnel/detail/kernels/product.hpp>
#include <runnel/detail/kernels/vector_loops.hpp>
#include <runnel/detail/ops/window.hpp>

#include <array>
#include <cstdint>
#include <span>

namespace runnel::detail {

inline constexpr int max_tile_rows = 6;
inline constexpr int max_tile_vectors = 4;

/// Hides how a value came about. Otherwise GCC works out each pointer anew after a loop that moved it, and the
/// arithmetic between two short loops takes longer than they do.
template <class T>
[[gnu::always_inline]] inline void keep_running(T& value) {
  asm("" : "+r"(value));
}

/// Memory that a loop brings into cache meanwhile. It is an address, since it may run past the end of an array.
struct Upcoming {
  std::uintptr_t address;
  Index step;  // in bytes

  static Upcoming at(const void* start, Index step = 0) { return {reinterpret_cast<std::uintptr_t>(start), step}; }

  /// Asks for so many bytes, and moves on by a step.
  template <std::size_t bytes>
  [[gnu::always_inline]] void fetch() {
    constexpr std::size_t line = Buffer::alignment;
    for (std::size_t i = 0; i < (bytes + line - 1) / line; ++i) {
      __builtin_prefetch(reinterpret_cast<const void*>(address + i * line), 0, 2);
    }
    address += step;
    keep_running(address);
  }
};

/// A few rows of a product, across panels of packed weights that lie one after another.
template <class T>
struct Tile {
  std::array<const T*, max_tile_rows> rows;
  std::span<const Segment> segments;
  const T* weights;  // [panel][depth][column]
  Index panels;
  T* output;
  Index output_stride;
  bool accumulates;  // adds to what the output holds
  Finish<T> finish;
  Upcoming upcoming_weights;  // these take a step for every four of depth
  Upcoming upcoming_rows;
  Index next_output;  // how far the next tile's output and residual lie from this one's
};

template <class T>
using TileLoop = void (*)(const Tile<T>&);

template <class T>
struct TileLoops {
  Index lanes = 1;
  Index panel_vectors = 1;
  /// By the rows, then by the vectors of a panel, each less 1.
  std::array<std::array<TileLoop<T>, max_tile_vectors>, max_tile_rows> loops{};
  /// Copies lines of a whole panel, which lie `stride` apart, to follow each other.
  void (*pack)(const T* from, Index stride, Index lines, T* to) = nullptr;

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

/// Winograd's F(4x4, 3x3) interpolates at 0, at infinity, and at these with both signs. They lose fewer bits than the
/// usual 1 and 2.
inline constexpr float winograd_near = 0.625F;
inline constexpr float winograd_far = 1.5F;
inline constexpr int max_winograd_points = 36;
/// No vector is wider.
inline constexpr Index least_winograd_channels = 16;

/// A square of pixels, taps or points, to be transformed into another, line by line.
struct WinogradSquare {
  std::array<const float*, max_winograd_points> from;
  Index channels;
  float* to;
  Index stride;
};

using WinogradSquareLoop = void (*)(const WinogradSquare&);

/// The points of a tile, to be turned into those of its pixels that lie inside the output.
struct WinogradOutput {
  const float* points;
  Index point_stride;
  Index channels;
  float* output;
  Index line_stride;
  Index height;
  Index width;
  Finish<float> finish;
};

struct WinogradLoops {
  WinogradSquareLoop input;
  WinogradSquareLoop filter;
  void (*output)(const WinogradOutput&);
};

/// For tiles with a `side` of 2 or 4.
WinogradLoops vector_winograd(InstructionSet instructions, Index side);

}  // namespace runnel::detail
