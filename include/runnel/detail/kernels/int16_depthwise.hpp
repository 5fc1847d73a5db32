#pragma once

#include <runnel/detail/kernels/quantized_attributes.hpp>
#include <runnel/detail/kernels/quantized_loops.hpp>
#include <runnel/detail/ops/window.hpp>
#include <runnel/ops/quantized_layers.hpp>

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>

namespace runnel::detail {

/// The kernel of `ops::QLinearDepthwiseConv2D` on int16. That op allows only as many taps as an int32 can sum.
class Int16DepthwiseConvolution {
 public:
  Int16DepthwiseConvolution(Binding& op, const Window& window, CpuFeatures usable)
      : window_(window),
        channels_(op.output_shape().back()),
        loop_(int16_depthwise_loop(usable)),
        rescaling_(rescaling_of(op)) {
    op.count_operations(2 * static_cast<double>(op.output_shape().size()) *
                        static_cast<double>(op.shape(1).size(0, 3)));
  }

  void operator()(const Call& call) const {
    const Cost cost{static_cast<double>((window_.y.filter * window_.x.filter + 8) * window_.x.output * channels_)};
    call.parallel_for(window_.batch * window_.y.output, cost, [&](Index first, Index last) {
      for (Index line = first; line < last; ++line) compute_line(call, line);
    });
  }

 private:
  using Tap = Int16DepthwisePixel::Tap;

  void compute_line(const Call& call, Index line) const {
    std::array<Tap, ops::QLinearDepthwiseConv2D::most_int16_taps> room;
    for (Index pixel = 0; pixel < window_.x.output; ++pixel) {
      loop_({.taps = {room.data(), find_taps(call, line, pixel, room.data())},
             .channels = channels_,
             .multiplier = channels_ / window_.channels,
             .rescaling = &rescaling_,
             .output = call.output<std::int16_t>() + (line * window_.x.output + pixel) * channels_});
    }
  }

  /// Those that lie inside the image. Returns their end.
  Tap* find_taps(const Call& call, Index line, Index pixel, Tap* taps) const {
    const WindowAxis& y = window_.y;
    const WindowAxis& x = window_.x;
    const auto* const image = call.input<std::int16_t>(0) + line / y.output * y.input * x.input * window_.channels;
    for (Index i = 0, row = y.origin(line % y.output); i < y.filter; ++i, row += y.dilation) {
      for (Index j = 0, column = x.origin(pixel); j < x.filter; ++j, column += x.dilation) {
        if (row < 0 || row >= y.input || column < 0 || column >= x.input) continue;
        *taps++ = {image + (row * x.input + column) * window_.channels,
                   call.input<std::int8_t>(1) + (i * x.filter + j) * channels_};
      }
    }
    return taps;
  }

  Window window_;
  Index channels_;
  Int16DepthwiseLoop loop_;
  Rescaling rescaling_;
};

}  // namespace runnel::detail
