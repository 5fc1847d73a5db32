#pragma once

#include <runnel/kernels/cpu/channels_last.hpp>
#include <runnel/kernels/cpu/convolution_lines.hpp>
#include <runnel/kernels/cpu/product.hpp>
#include <runnel/kernels/cpu/winograd.hpp>
#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/arithmetic.hpp>
#include <runnel/ops/convolution.hpp>

#include <algorithm>
#include <concepts>
#include <vector>

namespace runnel {
namespace detail {

/// A convolution as a product whose rows are output pixels. Each row is read where it lies in the image, as one run of
/// memory for each line of the filter, so there is no im2col buffer.
template <class T>
class DirectConvolution {
 public:
  DirectConvolution(Binding& op, const Window& window, const Shape& filter)
      : window_(window),
        product_(op, product_of(window, filter)),
        pads_(window.y.padded() != window.y.input || window.x.padded() != window.x.input),
        padded_(op.scratch<T>(pads_ ? padded_shape(window).size() : 0)) {}

  void operator()(const Call& call, const T* images, T* output) const {
    product_(call, pads_ ? pad(call, images) : images, call.input<T>(1), output);
  }

 private:
  static ProductShape product_of(const Window& window, const Shape& filter) {
    const Index groups = window.channels / filter[2];
    const Index group_outputs = filter[3] / groups;
    return {.rows = pixels(window),
            .segments = taps(window, filter[2]),
            .columns = group_outputs,
            .output_stride = filter[3],
            .weights = {.input = 1, .depth_stride = filter[3]},
            .batches = {{groups, filter[2], group_outputs, group_outputs}}};
  }

  static Shape padded_shape(const Window& window) {
    return {window.batch, window.y.padded(), window.x.padded(), window.channels};
  }

  static ProductRows pixels(const Window& window) {
    const Shape padded = padded_shape(window);
    checked_bytes(padded.size(), sizeof(T));
    // A stride that is never taken may be too large to multiply.
    const auto step = [](const WindowAxis& axis) { return axis.output > 1 ? axis.stride : 1; };
    return {.count = window.batch * window.y.output * window.x.output,
            .stride = step(window.x) * window.channels,
            .per_line = window.x.output,
            .line_stride = step(window.y) * padded.size(2, 4),
            .lines_per_image = window.y.output,
            .image_stride = padded.size(1, 4)};
  }

  static std::vector<Segment> taps(const Window& window, Index channels) {
    std::vector<Segment> segments;
    for (Index y = 0; y < window.y.filter; ++y) {
      for (Index x = 0; x < window.x.filter; ++x) {
        const Index offset = (y * window.y.dilation * window.x.padded() + x * window.x.dilation) * window.channels;
        if (!segments.empty() && segments.back().offset + segments.back().length == offset) {
          segments.back().length += channels;
        } else {
          segments.push_back({offset, channels});
        }
      }
    }
    return segments;
  }

  const T* pad(const Call& call, const T* images) const {
    const WindowAxis& y = window_.y;
    const Index before = window_.x.pad_before * window_.channels;
    const Index inside = window_.x.input * window_.channels;
    const Index width = window_.x.padded() * window_.channels;
    const Index height = y.padded();
    const Cost cost{2 * Cost::of_moving_an_element * static_cast<double>(width)};
    call.parallel_for(window_.batch * height, cost, [&](Index first, Index last) {
      for (Index line = first; line < last; ++line) {
        const Index row = line % height - y.pad_before;
        T* to = call[padded_] + line * width;
        T* const end = to + width;
        if (row >= 0 && row < y.input) {
          to = std::copy_n(images + (line / height * y.input + row) * inside, inside, std::fill_n(to, before, T{}));
        }
        std::fill(to, end, T{});
      }
    });
    return call[padded_];
  }

  Window window_;
  Product<T> product_;
  bool pads_;
  Scratch<T> padded_;
};

/// Each pixel of the gradient times the filter gives a patch, which is added into the image.
template <class T>
class TransposedConvolution {
 public:
  TransposedConvolution(Binding& op, const Window& window, const Shape& filter)
      : window_(window),
        group_channels_(filter[2]),
        groups_(window.channels / group_channels_),
        outputs_(filter[3]),
        patch_(filter.size(0, 3)),
        pixels_(window.y.output * window.x.output),
        product_(op, {.rows = {pixels_, outputs_},
                      .segments = {{0, outputs_ / groups_}},
                      .columns = patch_,
                      .output_stride = groups_ * patch_,
                      .weights = {.input = 1, .depth_stride = 1, .column_stride = outputs_},
                      .batches = {{groups_, outputs_ / groups_, outputs_ / groups_, patch_}},
                      .uses = window.batch}),
        patches_(op.scratch<T>(Shape{pixels_, groups_, patch_}.size())) {}

  void operator()(const Call& call, const T* gradient, T* images) const {
    const Index width = window_.x.input * window_.channels;
    const Cost cost{2 * Cost::of_moving_an_element * static_cast<double>(pixels_ * groups_ * patch_) /
                    static_cast<double>(window_.y.input)};
    for (Index image = 0; image < window_.batch; ++image) {
      product_(call, gradient + image * pixels_ * outputs_, call.input<T>(1), call[patches_]);
      call.parallel_for(window_.y.input, cost, [&](Index first, Index last) {
        for (Index row = first; row < last; ++row) {
          sum_line(call[patches_], row, images + (image * window_.y.input + row) * width);
        }
      });
    }
  }

 private:
  /// Adds up the parts of all patches that fall on one line of the image.
  void sum_line(const T* patches, Index row, T* line) const {
    const WindowAxis& y = window_.y;
    const WindowAxis& x = window_.x;
    std::fill_n(line, x.input * window_.channels, T{});
    for (Index i = y.filter - 1; i >= 0; --i) {
      const Index distance = row + y.pad_before - i * y.dilation;
      if (distance < 0 || distance % y.stride != 0 || distance / y.stride >= y.output) continue;
      const T* taps = patches + distance / y.stride * x.output * groups_ * patch_ + i * x.filter * group_channels_;
      for (Index pixel = 0; pixel < x.output; ++pixel) {
        for (Index group = 0; group < groups_; ++group, taps += patch_) {
          add_taps(taps, x.origin(pixel), line + group * group_channels_);
        }
      }
    }
  }

  void add_taps(const T* taps, Index column, T* line) const {
    const WindowAxis& x = window_.x;
    for (Index j = 0; j < x.filter; ++j, column += x.dilation, taps += group_channels_) {
      if (column < 0 || column >= x.input) continue;
      T* target = line + column * window_.channels;
      for (Index c = 0; c < group_channels_; ++c) target[c] = plus(target[c], taps[c]);
    }
  }

  Window window_;
  Index group_channels_;
  Index groups_;
  Index outputs_;
  Index patch_;
  Index pixels_;
  Product<T> product_;
  Scratch<T> patches_;  // [pixel][group][tap][channel]
};

}  // namespace detail

template <>
struct Kernel<ops::Conv2D, Cpu> {
  static bool takes_epilogue(Inference& op) { return !detail::channels_first(op); }

  static Launch bind(Binding& op) {
    const detail::Window window = ops::Conv2D::window_of(op, op.shape(0), op.shape(1));
    return op.dispatch<ops::Conv2D::types>([&]<class T>() {
      if constexpr (std::same_as<T, float>) {
        if (const auto fast = detail::WinogradConvolution::bind(op, window, op.shape(1))) {
          return detail::channels_last<T>(op, 0, *fast);
        }
        detail::offer_convolution_lines(op, window, op.shape(1));
      }
      return detail::channels_last<T>(op, 0, detail::DirectConvolution<T>(op, window, op.shape(1)));
    });
  }
};

template <>
struct Kernel<ops::Conv2DBackpropInput, Cpu> {
  static Launch bind(Binding& op) {
    const detail::Window window = ops::Conv2D::window_of(op, op.output_shape(), op.shape(1));
    return op.dispatch<ops::Conv2DBackpropInput::types>(
        [&]<class T>() {
          return detail::channels_last<T>(op, 2, detail::TransposedConvolution<T>(op, window, op.shape(1)));
        },
        1);
  }
};

}  // namespace runnel
