#pragma once

// Pooling over lines, images and volumes, with the channels last.

#include <runnel/detail/kernels/pool_loop.hpp>
#include <runnel/detail/ops/window.hpp>
#include <runnel/kernels/launch.hpp>

#include <algorithm>
#include <concepts>

namespace runnel::detail {

/// As in TensorFlow's pooling, NaN never wins, and the first of two zeros stays.
template <class T, bool averages>
void scalar_pool(const PoolWindows<T>& windows) {
  const Index channels = windows.channels;
  for (Index i = 0; i < windows.count; ++i) {
    T* const result = windows.result + i * channels;
    std::fill_n(result, channels, windows.start);
    for (Index z = 0; z < windows.depth; ++z) {
      for (Index y = 0; y < windows.height; ++y) {
        const T* line = windows.corner + i * windows.step + z * windows.plane_stride + y * windows.line_stride;
        for (Index x = 0; x < windows.width; ++x) {
          std::transform(result, result + channels, line + x * channels, result,
                         [](T old, T next) { return averages ? static_cast<T>(old + next) : std::max(old, next); });
        }
      }
    }
    if constexpr (averages) {
      for (Index c = 0; c < channels; ++c) result[c] /= static_cast<T>(windows.taps());
    }
  }
}

/// Combines `start` with the pixels under the window, leaving out the padding. The window also moves along `z`, if the
/// images are the planes of volumes.
template <class T, bool averages>
class Pooler {
 public:
  Pooler(const Window& window, [[maybe_unused]] InstructionSet instructions, T start,
         const WindowAxis& z = {.input = 1, .output = 1})
      : window_(window),
        z_(z),
        window_elements_(static_cast<double>(window.channels) * static_cast<double>(z.filter) *
                         static_cast<double>(window.y.filter) * static_cast<double>(window.x.filter)),
        piece_(std::min(static_cast<Index>(piece_elements / window_elements_) + 1, window.x.output)),
        pieces_(ceil_div(window.x.output, piece_)),
        whole_end_((window.x.input + window.x.pad_before - window.x.filter) / window.x.stride + 1),
        start_(start) {
    if constexpr (std::same_as<T, float>) {
      loop_ = vector_pool<averages>(instructions);
    } else {
      loop_ = &scalar_pool<T, averages>;
    }
  }

  void operator()(const Call& call, const T* images, T* output) const {
    const Cost cost{static_cast<double>(piece_) * (window_elements_ + static_cast<double>(window_.channels)) *
                    Cost::of_moving_an_element};
    call.parallel_for(window_.batch * z_.output * window_.y.output * pieces_, cost, [&](Index first, Index last) {
      for (Index i = first; i < last; ++i) pool_piece(images, output, i / pieces_, i % pieces_ * piece_);
    });
  }

 private:
  /// A long line is cut into pieces that read about so many elements, which threads can share and a stop can end.
  static constexpr double piece_elements = 32 * 1024;

  void pool_piece(const T* images, T* output, Index line, Index first) const {
    const WindowAxis& x = window_.x;
    const Index channels = window_.channels;
    const Index plane = line / window_.y.output;
    const auto [front, back] = z_.covered(plane % z_.output);
    const auto [upper, lower] = window_.y.covered(line % window_.y.output);
    const Index line_stride = x.input * channels;
    const Index plane_stride = window_.y.input * line_stride;
    const T* top = images + (plane / z_.output * z_.input + front) * plane_stride + upper * line_stride;
    for (const Index last = std::min(first + piece_, x.output); first < last;) {
      // The windows that lie wholly inside the line are alike, and go to the loop together.
      const auto [left, right] = x.covered(first);
      const Index count = right - left == x.filter ? std::min(last, whole_end_) - first : 1;
      loop_({.corner = top + left * channels,
             .depth = back - front,
             .height = right > left ? lower - upper : 0,
             .width = right - left,
             .plane_stride = plane_stride,
             .line_stride = line_stride,
             .channels = channels,
             .count = count,
             .step = count > 1 ? x.stride * channels : 0,
             .start = start_,
             .result = output + (line * x.output + first) * channels});
      first += count;
    }
  }

  Window window_;
  WindowAxis z_;
  double window_elements_;
  Index piece_;      // the outputs in a piece of a line
  Index pieces_;     // in a line
  Index whole_end_;  // the first output whose window passes the end of the line
  PoolLoop<T> loop_;
  T start_;
};

}  // namespace runnel::detail
