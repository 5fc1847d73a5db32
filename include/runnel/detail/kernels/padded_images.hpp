#pragma once

#include <runnel/detail/kernels/gemm_shape.hpp>
#include <runnel/detail/ops/window.hpp>
#include <runnel/kernels/binding.hpp>

#include <algorithm>
#include <vector>

namespace runnel::detail {

/// The images of a convolution with their border of zeros or of a zero point, seen as a matrix that has a row for each
/// output pixel. Each row is read where it lies, as one run of memory for each line of the filter, so there is no
/// im2col buffer.
template <class T>
class PaddedImages {
 public:
  PaddedImages(Binding& op, const Window& window, T border = {})
      : window_(window),
        border_(border),
        shape_{window.batch, window.y.padded(), window.x.padded(), window.channels},
        pads_(window.y.padded() != window.y.input || window.x.padded() != window.x.input),
        padded_(op.scratch<T>(pads_ ? shape_.size() : 0)) {}

  bool pads() const { return pads_; }

  GemmRows pixels() const {
    if (window_.y.is_pointwise() && window_.x.is_pointwise()) return {shape_.size(0, 3), window_.channels};
    // A stride that is never taken may be too large to multiply.
    const auto step = [](const WindowAxis& axis) { return axis.output > 1 ? axis.stride : 1; };
    return {.count = window_.batch * window_.y.output * window_.x.output,
            .stride = step(window_.x) * window_.channels,
            .per_line = window_.x.output,
            .line_stride = step(window_.y) * shape_.size(2, 4),
            .lines_per_image = window_.y.output,
            .image_stride = shape_.size(1, 4)};
  }

  /// The parts of a row, for a filter that takes so many channels.
  std::vector<Segment> taps(Index channels) const {
    std::vector<Segment> segments;
    for (Index y = 0; y < window_.y.filter; ++y) {
      for (Index x = 0; x < window_.x.filter; ++x) {
        const Index offset = (y * window_.y.dilation * shape_[2] + x * window_.x.dilation) * window_.channels;
        if (!segments.empty() && segments.back().offset + segments.back().length == offset) {
          segments.back().length += channels;
        } else {
          segments.push_back({offset, channels});
        }
      }
    }
    return segments;
  }

  const T* operator()(const Call& call, const T* images) const {
    if (!pads_) return images;
    const WindowAxis& y = window_.y;
    const Index before = window_.x.pad_before * window_.channels;
    const Index inside = window_.x.input * window_.channels;
    const Index width = shape_.size(2, 4);
    const Index height = shape_[1];
    const Cost cost{2 * Cost::of_moving_an_element * static_cast<double>(width)};
    call.parallel_for(window_.batch * height, cost, [&](Index first, Index last) {
      for (Index line = first; line < last; ++line) {
        const Index row = line % height - y.pad_before;
        T* to = call[padded_] + line * width;
        T* const end = to + width;
        if (row >= 0 && row < y.input) {
          to = std::copy_n(images + (line / height * y.input + row) * inside, inside, std::fill_n(to, before, border_));
        }
        std::fill(to, end, border_);
      }
    });
    return call[padded_];
  }

 private:
  Window window_;
  T border_;
  Shape shape_;
  bool pads_;
  Scratch<T> padded_;
};

}  // namespace runnel::detail
