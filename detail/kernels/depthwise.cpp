#include <runnel/detail/core/strided_copy.hpp>
#include <runnel/detail/kernels/bound_epilogue.hpp>
#include <runnel/kernels/cpu/depthwise.hpp>

#include <runnel/detail/kernels/line_kernel.hpp>
#include "../vector/layer_loops.hpp"

#include <algorithm>
#include <array>
#include <concepts>
#include <optional>

namespace runnel::detail {

template <class T>
class DepthwiseConvolution<T>::Engine {
 public:
  Engine(Binding& op, const Window& window, Index multiplier)
      : window_(window),
        channels_(window.channels * multiplier),
        pixels_between_checks_(products_between_checks / window.y.filter / window.x.filter / channels_ + 1),
        loop_(vector_depthwise<T>(op.instruction_set())),
        epilogue_(op.epilogue()),
        zeros_(op.budget().zeros(dtype_of<T>, {std::max<Index>(window.x.input, 1), channels_})),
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
    const Cost cost{(3 * taps + 2 * Cost::of_moving_an_element) * static_cast<double>(width)};
    call.parallel_for(window_.batch * window_.y.output, cost, [&](Index first, Index last) {
      for (Index line = first; line < last; ++line) {
        compute_line(call, input_lines(call, images, line), line, output + line * width);
      }
    });
  }

  void compute_line(const Call& call, const T* const* lines, Index line, T* output) const {
    const Index width = window_.x.output * channels_;
    if (window_.x.output <= pixels_between_checks_) {
      compute_pixels(call, lines, window_.x, line * width, output);
    } else {
      compute_long_line(call, lines, line * width, output);
    }
    epilogue_.map(call, output, line * width, 1, width, width);
  }

  const T* zeros() const { return static_cast<const T*>(zeros_.data()); }

 private:
  static constexpr Index products_between_checks = Index{1} << 22U;

  void compute_pixels(const Call& call, const T* const* lines, const WindowAxis& x, Index position, T* output) const {
    loop_({.lines = lines,
           .height = window_.y.filter,
           .x = x,
           .channels = channels_,
           .filter = call.input<T>(1),
           .zeros = zeros(),
           .output = output,
           .finish = epilogue_.at(call, 0, position)});
  }

  /// Each part is a line of its own, whose padding is less by the columns that were skipped, and so may be negative.
  [[gnu::noinline]] void compute_long_line(const Call& call, const T* const* lines, Index position, T* output) const {
    for (Index first = 0; first < window_.x.output; first += pixels_between_checks_) {
      WindowAxis part = window_.x;
      part.pad_before -= first * part.stride;
      part.output = std::min(pixels_between_checks_, window_.x.output - first);
      compute_pixels(call, lines, part, position + first * channels_, output + first * channels_);
      call.stop_check().now();
    }
  }

  const T* const* input_lines(const Call& call, const T* images, Index output_line) const {
    const WindowAxis& y = window_.y;
    const T** lines = call[lines_] + output_line * y.filter;
    for (Index i = 0, row = y.origin(output_line % y.output); i < y.filter; ++i, row += y.dilation) {
      const bool inside = row >= 0 && row < y.input;
      lines[i] = inside ? images + (output_line / y.output * y.input + row) * window_.x.input * channels_ : zeros();
    }
    return lines;
  }

  Window window_;
  Index channels_;
  Index pixels_between_checks_;
  DepthwiseLoop<T> loop_;
  BoundEpilogue<T> epilogue_;
  Tensor zeros_;  // a line of padding
  Scratch<const T*> lines_;
  std::optional<StridedCopy> repeat_;
  Scratch<T> repeated_;
};

namespace {

template <class Engine>
class DepthwiseLines final : public ImageLineKernel {
 public:
  DepthwiseLines(const Window& window, std::shared_ptr<const Engine> engine)
      : ImageLineKernel(window, window.channels), engine_(std::move(engine)) {}

  void compute_line(const Call& call, const float* const* inputs, Index line, float* output) const override {
    std::array<const float*, max_filter> lines{};
    std::replace_copy(inputs, inputs + y.filter, lines.begin(), static_cast<const float*>(nullptr), engine_->zeros());
    engine_->compute_line(call, lines.data(), line, output);
  }

 private:
  std::shared_ptr<const Engine> engine_;
};

}  // namespace

template <class T>
DepthwiseConvolution<T>::DepthwiseConvolution(Binding& op, const Window& window, Index multiplier)
    : engine_(std::make_shared<Engine>(op, window, multiplier)) {
  if constexpr (std::same_as<T, float>) {
    if (multiplier == 1 && ImageLineKernel::suits(window, window.channels)) {
      op.offer_lines(std::make_shared<DepthwiseLines<Engine>>(window, engine_));
    }
  }
}

template <class T>
void DepthwiseConvolution<T>::operator()(const Call& call, const T* images, T* output) const {
  (*engine_)(call, images, output);
}

template class DepthwiseConvolution<float>;
template class DepthwiseConvolution<double>;

}  // namespace runnel::detail
