#pragma once

#include <runnel/detail/core/strided_copy.hpp>
#include <runnel/detail/kernels/bound_epilogue.hpp>
#include <runnel/detail/kernels/channels_last.hpp>
#include <runnel/detail/kernels/convolution_loops.hpp>
#include <runnel/detail/kernels/line_kernel.hpp>
#include <runnel/kernels/binding.hpp>

#include <algorithm>
#include <array>
#include <concepts>
#include <memory>
#include <optional>
#include <utility>

namespace runnel::detail {

/// A depthwise convolution in float32 or float64, with the node's epilogue.
template <class T>
class DepthwiseConvolution {
 public:
  DepthwiseConvolution(Binding& op, const Window& window, Index multiplier)
      : window_(window),
        channels_(window.channels * multiplier),
        pixels_between_checks_(products_between_checks / window.y.filter / window.x.filter / channels_ + 1),
        most_lines_(window.y.stride == 1 && window.y.dilation == 1 && window.x.output <= pixels_between_checks_ ? 2
                                                                                                                : 1),
        loop_(vector_depthwise<T>(op.instruction_set())),
        epilogue_(internals(op).epilogue()),
        zeros_(internals(op).budget().zeros(dtype_of<T>, {std::max<Index>(window.x.input, 1), channels_})),
        lines_(op.scratch<const T*>(Shape{window.batch, window.y.output, window.y.filter}.size())) {
    op.count_operations(2 * static_cast<double>(op.output_shape().size() * window.y.filter * window.x.filter));
    if (multiplier == 1) return;
    // Repeating each input channel leaves one filter for each channel.
    const Shape repeated{op.shape(0).size(), multiplier};
    repeat_.emplace(dtype_of<T>, repeated.dims(), Layout{0, {1, 0}});
    repeated_ = op.scratch<T>(repeated.size());
  }

  void operator()(const Call& call, const T* images, T* output) const {
    if (repeat_) {
      (*repeat_)(images, call[repeated_], call.stop_check());
      images = call[repeated_];
    }
    const Index width = window_.x.output * channels_;
    const auto taps = static_cast<double>(window_.y.filter * window_.x.filter);
    const Cost cost{(3 * taps + 2 * Cost::of_moving_an_element) * static_cast<double>(most_lines_ * width)};
    const Index parts = ceil_div(window_.y.output, most_lines_);
    call.parallel_for(window_.batch * parts, cost, [&](Index first, Index last) {
      for (Index part = first; part < last; ++part) {
        const Index row = part % parts * most_lines_;
        const Index line = part / parts * window_.y.output + row;
        const Index count = std::min(most_lines_, window_.y.output - row);
        compute_lines(call, input_lines(call, images, line, count), line, count, output + line * width);
      }
    });
  }

  Index most_lines() const { return most_lines_; }

  void compute_lines(const Call& call, const T* const* lines, Index line, Index count, T* output) const {
    const Index width = window_.x.output * channels_;
    if (window_.x.output <= pixels_between_checks_) {
      compute_pixels(call, lines, window_.x, line * width, output, count == 2);
    } else {
      compute_long_line(call, lines, line * width, output);
    }
    epilogue_.map(call, output, line * width, 1, count * width, count * width);
  }

  const T* zeros() const { return static_cast<const T*>(zeros_.data()); }

 private:
  static constexpr Index products_between_checks = Index{1} << 22U;

  void compute_pixels(const Call& call, const T* const* lines, const WindowAxis& x, Index position, T* output,
                      bool is_pair = false) const {
    loop_({.lines = lines,
           .height = window_.y.filter,
           .x = x,
           .channels = channels_,
           .filter = call.input<T>(1),
           .zeros = zeros(),
           .output = output,
           .epilogue = epilogue_.at(call, 0, position),
           .is_pair = is_pair});
  }

  /// Computes a line in parts, with a stop check between them. Each part is treated as a whole line, whose padding is
  /// less by the columns that were skipped, and so may be negative.
  [[gnu::noinline]] void compute_long_line(const Call& call, const T* const* lines, Index position, T* output) const {
    for (Index first = 0; first < window_.x.output; first += pixels_between_checks_) {
      WindowAxis part = window_.x;
      part.pad_before -= first * part.stride;
      part.output = std::min(pixels_between_checks_, window_.x.output - first);
      compute_pixels(call, lines, part, position + first * channels_, output + first * channels_);
      call.stop_check().now();
    }
  }

  const T* const* input_lines(const Call& call, const T* images, Index output_line, Index count) const {
    const WindowAxis& y = window_.y;
    const T** lines = call[lines_] + output_line * y.filter;
    for (Index i = 0, row = y.origin(output_line % y.output); i < y.filter + count - 1; ++i, row += y.dilation) {
      const bool inside = row >= 0 && row < y.input;
      lines[i] = inside ? images + (output_line / y.output * y.input + row) * window_.x.input * channels_ : zeros();
    }
    return lines;
  }

  Window window_;
  Index channels_;
  Index pixels_between_checks_;
  Index most_lines_;  // that are computed at once
  DepthwiseLoop<T> loop_;
  BoundEpilogue<T> epilogue_;
  Tensor zeros_;  // a line of padding
  Scratch<const T*> lines_;
  std::optional<StridedCopy> repeat_;
  Scratch<T> repeated_;
};

/// Lets the planner run it a line at a time, between its neighbours.
class DepthwiseLines final : public ImageLineKernel {
 public:
  DepthwiseLines(const Window& window, std::shared_ptr<const DepthwiseConvolution<float>> convolution)
      : ImageLineKernel(window, window.channels, convolution->most_lines()), convolution_(std::move(convolution)) {}

  void compute_lines(const Call& call, const float* const* inputs, Index line, Index count,
                     float* output) const override {
    std::array<const float*, max_inputs> lines{};
    std::replace_copy(inputs, inputs + y.filter + count - 1, lines.begin(), static_cast<const float*>(nullptr),
                      convolution_->zeros());
    convolution_->compute_lines(call, lines.data(), line, count, output);
  }

 private:
  std::shared_ptr<const DepthwiseConvolution<float>> convolution_;
};

template <class T>
Launch bind_depthwise(Binding& op, const Window& window, Index multiplier) {
  const auto convolution = std::make_shared<const DepthwiseConvolution<T>>(op, window, multiplier);
  if constexpr (std::same_as<T, float>) {
    if (multiplier == 1 && ImageLineKernel::suits(window, window.channels)) {
      internals(op).offer_lines(std::make_shared<DepthwiseLines>(window, convolution));
    }
  }
  return channels_last<T>(
      op, 0, [convolution](const Call& call, const T* images, T* output) { (*convolution)(call, images, output); });
}

}  // namespace runnel::detail
