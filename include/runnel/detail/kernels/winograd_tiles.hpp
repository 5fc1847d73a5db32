#pragma once

// How Winograd's method cuts a convolution's output into tiles.

#include <runnel/detail/core/buffer.hpp>
#include <runnel/detail/kernels/convolution_loops.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <span>
#include <vector>

namespace runnel::detail {

inline constexpr Index winograd_taps = 3;

/// The points at which a tile of this side is evaluated.
inline Index winograd_points(Index side) { return (side + 2) * (side + 2); }

/// The side of the tiles that should be fastest, or 0 for the direct form. The batch size is ignored, so that a new
/// one never needs the filter to be transformed again.
inline Index winograd_side(const Window& window, const Shape& filter) {
  const auto fits = [](const WindowAxis& axis) {
    return axis.filter == winograd_taps && axis.stride == 1 && axis.dilation == 1;
  };
  if (!fits(window.y) || !fits(window.x) || filter[2] != window.channels) return 0;
  if (std::min(filter[2], filter[3]) < least_winograd_channels) return 0;
  // Transforming a large filter for so few pixels takes longer than dozens of runs would save.
  if (window.y.output * window.x.output < 64 && filter[2] * filter[3] > Index{256} * 256) return 0;
  // Times are in multiply-adds, for one pair of channels.
  constexpr double streaming_a_weight = 13;
  constexpr double transforming_a_point = 24;
  constexpr double least_gain = 1.2;
  const auto products = [&](Index rows) { return std::max(static_cast<double>(rows), streaming_a_weight); };
  const double transforms =
      transforming_a_point * (1 / static_cast<double>(filter[2]) + 1 / static_cast<double>(filter[3]));
  double least = winograd_taps * winograd_taps * products(window.y.output * window.x.output) / least_gain;
  Index best = 0;
  for (const Index side : {2, 4}) {
    const Index tiles = ceil_div(window.y.output, side) * ceil_div(window.x.output, side);
    const double time =
        static_cast<double>(winograd_points(side)) * (products(tiles) + transforms * static_cast<double>(tiles));
    if (time >= least) continue;
    least = time / least_gain;
    best = side;
  }
  return best;
}

/// So many tiles repay transforming a filter, or its gradient, in each run.
inline constexpr Index least_tiles_for_a_filter = 48;

/// Rounds up to an odd number of cache lines, so that the points of a tile do not compete for one set of the cache.
inline Index point_stride_for(Index elements) {
  constexpr Index line = Buffer::alignment / sizeof(float);
  return (ceil_div(elements, line) | 1) * line;
}

/// It counts instead of stopping at the first failure, so that the compiler can vectorise it.
inline bool all_finite(std::span<const float> values) {
  return std::ranges::count_if(
             values, [](float value) { return !(std::abs(value) <= std::numeric_limits<float>::max()); }) == 0;
}

class WinogradTiles {
 public:
  struct Corner {
    Index image;
    Index y;
    Index x;
  };

  WinogradTiles(const Window& window, Index outputs, Index side)
      : window_(window),
        outputs_(outputs),
        side_(side),
        across_(ceil_div(window.x.output, side)),
        down_(ceil_div(window.y.output, side)),
        zeros_(std::max(window.channels, outputs)) {
    for (Index i = 0; i < winograd_points(side); ++i) {
      input_offsets_[i] = (i / (side + 2) * window.x.input + i % (side + 2)) * window.channels;
    }
  }

  Index count() const { return window_.batch * down_ * across_; }

  /// The top left pixel of a tile in the output.
  Corner corner_of(Index tile) const {
    const Index line = tile / across_;
    return {line / down_, line % down_ * side_, tile % across_ * side_};
  }

  /// Moves a corner to the next tile, without dividing.
  void advance(Corner& corner) const {
    if ((corner.x += side_) < window_.x.output) return;
    corner.x = 0;
    if ((corner.y += side_) >= window_.y.output) corner = {corner.image + 1, 0, 0};
  }

  /// The pixels that a tile is computed from.
  void find_inputs(const float* images, const Corner& corner, WinogradSquare& square) const {
    const Index y = window_.y.origin(corner.y);
    const Index x = window_.x.origin(corner.x);
    const Index span = side_ + 2;
    square.channels = window_.channels;
    if (y < 0 || x < 0 || y + span > window_.y.input || x + span > window_.x.input) {
      return find(images, window_.y.input, window_.x.input, {corner.image, y, x}, span, square);
    }
    const float* const first = images + ((corner.image * window_.y.input + y) * window_.x.input + x) * window_.channels;
    for (int i = 0; i < max_winograd_points; ++i) square.from[i] = first + input_offsets_[i];
  }

  /// The tile's own pixels, in images of the output's shape.
  void find_outputs(const float* images, Index tile, WinogradSquare& square) const {
    square.channels = outputs_;
    find(images, window_.y.output, window_.x.output, corner_of(tile), side_, square);
  }

 private:
  void find(const float* images, Index height, Index width, Corner corner, Index span, WinogradSquare& square) const {
    const Index channels = square.channels;
    const float* const zeros = zeros_.data();
    auto* pixel = square.from.data();
    for (Index y = corner.y; y < corner.y + span; ++y) {
      const Index line = (corner.image * height + y) * width;
      const Index inside = y >= 0 && y < height ? width : 0;
      for (Index x = corner.x; x < corner.x + span; ++x) {
        *pixel++ = x >= 0 && x < inside ? images + (line + x) * channels : zeros;
      }
    }
  }

  Window window_;
  Index outputs_;
  Index side_;
  Index across_;
  Index down_;
  std::vector<float> zeros_;                                // a pixel of padding
  std::array<Index, max_winograd_points> input_offsets_{};  // from the first, in a tile that needs no padding
};

}  // namespace runnel::detail
