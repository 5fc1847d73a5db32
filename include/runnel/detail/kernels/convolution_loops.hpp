#pragma once

// The vector loops of depthwise and Winograd convolutions, which are compiled once for each instruction set.

#include <runnel/detail/kernels/vector_loops.hpp>
#include <runnel/detail/ops/window.hpp>

#include <array>

namespace runnel::detail {

/// One or two lines of a depthwise convolution's output. Two must have no stride or dilation between them.
template <class T>
struct DepthwiseLine {
  const T* const* lines;  // of the input, one for each line of the filter, and one more for a second output
  Index height;
  WindowAxis x;
  Index channels;
  const T* filter;
  const T* zeros;  // a pixel of padding
  T* output;
  EpilogueArgs epilogue;
  bool is_pair = false;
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
/// The transforms need a whole vector of channels, and no vector is wider than this.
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
  Index pixel_stride;
  Index line_stride;
  Index height;
  Index width;
  EpilogueArgs epilogue;
};

struct WinogradLoops {
  WinogradSquareLoop input;
  WinogradSquareLoop filter;
  void (*output)(const WinogradOutput&);
};

/// For tiles with a `side` of 2 or 4.
WinogradLoops vector_winograd(InstructionSet instructions, Index side);

}  // namespace runnel::detail
