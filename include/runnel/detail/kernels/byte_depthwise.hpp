#pragma once

#include <runnel/detail/core/strided_copy.hpp>
#include <runnel/detail/kernels/quantized_attributes.hpp>
#include <runnel/detail/kernels/quantized_loops.hpp>
#include <runnel/detail/ops/arithmetic.hpp>

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

namespace runnel::detail {

/// The kernel of `ops::QLinearDepthwiseConv2D` on bytes.
class ByteDepthwiseConvolution {
 public:
  ByteDepthwiseConvolution(Binding& op, const Window& window, CpuFeatures usable)
      : window_(window),
        channels_(op.output_shape().back()),
        groups_(ceil_div(window.y.filter, group)),
        // A second line of the output is free if the lines that fill up the last group serve it.
        most_lines_(window.y.stride == 1 && window.y.dilation == 1 && window.y.filter % group != 0 ? 2 : 1),
        parts_(ceil_div(window.y.output, most_lines_)),
        loop_(byte_depthwise_loop(usable, groups_, window.x)),
        rescaling_(rescaling_of(op)),
        lines_(op.scratch<const std::uint8_t*>(Shape{window.batch, parts_, groups_, group}.size())) {
    op.count_operations(2 * static_cast<double>(op.output_shape().size()) *
                        static_cast<double>(op.shape(1).size(0, 3)));
    arrange_weights(op);
    if (channels_ == window.channels) return;
    // Repeating each input channel leaves one filter for each channel.
    const Shape repeated{op.shape(0).size(), channels_ / window.channels};
    repeat_.emplace(DType::uint8, repeated.dims(), Layout{0, {1, 0}});
    repeated_ = op.scratch<std::uint8_t>(repeated.size());
  }

  void operator()(const Call& call) const {
    const auto* images = call.input<std::uint8_t>(0);
    if (repeat_) {
      (*repeat_)(images, call[repeated_], call.stop_check());
      images = call[repeated_];
    }
    const Cost cost{(Cost::of_moving_an_element + 2 * static_cast<double>(taps_.size())) *
                    static_cast<double>(most_lines_ * window_.x.output * channels_)};
    call.parallel_for(window_.batch * parts_, cost, [&](Index first, Index last) {
      for (Index part = first; part < last; ++part) compute(call, images, part);
    });
  }

 private:
  static constexpr Index group = ByteDepthwiseLines::lines_in_a_group;

  /// Less their zero point, the weights may not fit in int8. What is left of them then goes to further taps.
  void arrange_weights(Binding& op) {
    const std::span<const std::int8_t> given = op.value(1).values<std::int8_t>();
    const auto [least, most] = std::ranges::minmax(given);
    const std::int32_t zero_point = rescaling_.weight_zero_point;
    const Index layers =
        std::max({ceil_div<Index>(most - zero_point, 127), ceil_div<Index>(zero_point - least, 128), Index{1}});
    const Index width = window_.x.filter;
    const Index tap_size = ByteDepthwiseLines::padded(channels_) * group;
    const Index line_size = Shape{layers, groups_, width, tap_size}.size();
    op.count_table(line_size, most_lines_);
    weights_.resize(most_lines_ * line_size);
    for (Index i = 0; i < layers * groups_ * width; ++i)
      taps_.push_back({i / width % groups_, i % width * window_.x.dilation});

    const std::int32_t input_zero_point = rescaling_.input_zero_point + loop_.input_offset;
    for (Index tap = 0; tap < window_.y.filter * width; ++tap) {
      for (Index c = 0; c < channels_; ++c) {
        std::int32_t rest = given[tap * channels_ + c] - zero_point;
        rescaling_.bias[c] = minus(rescaling_.bias[c], input_zero_point * rest);
        for (Index layer = 0; layer < layers; ++layer) {
          const auto weight = static_cast<std::int8_t>(std::clamp(rest, -128, 127));
          rest -= weight;
          for (Index line = 0, y = tap / width; line < most_lines_; ++line, ++y) {
            const Index position = (layer * groups_ + y / group) * width + tap % width;
            weights_[line * line_size + position * tap_size + c * group + y % group] = weight;
          }
        }
      }
    }
  }

  void compute(const Call& call, const std::uint8_t* images, Index part) const {
    const WindowAxis& y = window_.y;
    const Index image = part / parts_;
    const Index line = part % parts_ * most_lines_;
    const std::span lines(call[lines_] + part * groups_ * group, groups_ * group);
    for (Index i = 0; i < std::ssize(lines); ++i) {
      const Index row = i < y.filter + most_lines_ - 1 ? y.origin(line) + i * y.dilation : -1;
      lines[i] = row >= 0 && row < y.input ? images + (image * y.input + row) * window_.x.input * channels_ : nullptr;
    }
    loop_.run({.lines = lines,
               .x = window_.x,
               .channels = channels_,
               .taps = taps_,
               .weights = weights_.data(),
               .starts = rescaling_.bias.data(),
               .scales = rescaling_.scales.data(),
               .input_flip = rescaling_.input_flip,
               .padding = static_cast<std::uint8_t>(rescaling_.input_zero_point + rescaling_.input_flip),
               .rounding = rescaling_.rounding,
               .output = call.output<std::uint8_t>() + (image * y.output + line) * window_.x.output * channels_,
               .output_lines = std::min(most_lines_, y.output - line)});
  }

  Window window_;
  Index channels_;
  Index groups_;      // of the lines under the filter
  Index most_lines_;  // that are computed at once
  Index parts_;       // of so many lines, in one image
  ByteDepthwiseLoop loop_;
  Rescaling rescaling_;
  Scratch<const std::uint8_t*> lines_;
  std::vector<ByteDepthwiseLines::Tap> taps_;
  std::vector<std::int8_t> weights_;
  std::optional<StridedCopy> repeat_;
  Scratch<std::uint8_t> repeated_;
};

}  // namespace runnel::detail
