#pragma once

#include <runnel/kernels/cpu/channels_last.hpp>
#include <runnel/kernels/cpu/pad_copy.hpp>
#include <runnel/kernels/cpu/product.hpp>
#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/arithmetic.hpp>
#include <runnel/ops/convolution.hpp>

#include <algorithm>
#include <optional>
#include <vector>

namespace runnel {
namespace detail {

/// A convolution as a product whose rows are output pixels. Each row is read where it lies in the image, as one run of
/// memory for each line of the filter, so there is no im2col buffer.
template <class T>
class DirectConvolution {
 public:
  DirectConvolution(Binding& op, const Window& window, const Shape& filter)
      : group_channels_(filter[2]),
        groups_(window.channels / group_channels_),
        group_outputs_(filter[3] / groups_),
        product_(op,
                 {.rows = pixels(window),
                  .segments = taps(window, group_channels_),
                  .columns = group_outputs_,
                  .output_stride = filter[3],
                  .weights = {.input = 1, .count = groups_, .matrix_stride = group_outputs_, .depth_stride = filter[3]},
                  .uses = groups_}) {
    if (window.y.padded() == window.y.input && window.x.padded() == window.x.input) return;
    pad_.emplace(dtype_of<T>, Dims{window.batch, window.y.input, window.x.input, window.channels},
                 Dims{0, 0, window.y.pad_before, window.y.pad_after, window.x.pad_before, window.x.pad_after, 0, 0});
    padded_ = op.scratch<T>(padded_shape(window).size());
  }

  void operator()(const Call& call, const T* image, T* output) const {
    if (pad_) {
      const T zero{};
      (*pad_)(image, call[padded_], &zero);
      image = call[padded_];
    }
    for (Index group = 0; group < groups_; ++group) {
      product_(call, image + group * group_channels_, call.input<T>(1), group, output, group * group_outputs_);
    }
  }

 private:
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

  Index group_channels_;
  Index groups_;
  Index group_outputs_;
  Product<T> product_;
  std::optional<PadCopy> pad_;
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
        group_outputs_(filter[3] / groups_),
        patch_(filter.size(0, 3)),
        pixels_(window.y.output * window.x.output),
        product_(op, {.rows = {pixels_, filter[3]},
                      .segments = {{0, group_outputs_}},
                      .columns = patch_,
                      .output_stride = patch_,
                      .weights = {.input = 1,
                                  .count = groups_,
                                  .matrix_stride = group_outputs_,
                                  .depth_stride = 1,
                                  .column_stride = filter[3]},
                      .uses = groups_ * window.batch}),
        patches_(op.scratch<T>(multiply_dims(pixels_, patch_))) {}

  void operator()(const Call& call, const T* gradient, T* images) const {
    const Index image_size = window_.y.input * window_.x.input * window_.channels;
    std::fill_n(images, window_.batch * image_size, T{});
    for (Index image = 0; image < window_.batch; ++image) {
      for (Index group = 0; group < groups_; ++group) {
        product_(call, gradient + (image * pixels_ * groups_ + group) * group_outputs_, call.input<T>(1), group,
                 call[patches_], 0);
        for (Index pixel = 0; pixel < pixels_; ++pixel) {
          add_patch(call[patches_] + pixel * patch_, pixel, images + image * image_size + group * group_channels_);
        }
      }
    }
  }

 private:
  void add_patch(const T* patch, Index pixel, T* image) const {
    const WindowAxis& y = window_.y;
    const WindowAxis& x = window_.x;
    for (Index i = 0, row = y.origin(pixel / x.output); i < y.filter; ++i, row += y.dilation) {
      for (Index j = 0, column = x.origin(pixel % x.output); j < x.filter;
           ++j, column += x.dilation, patch += group_channels_) {
        if (row < 0 || row >= y.input || column < 0 || column >= x.input) continue;
        T* target = image + (row * x.input + column) * window_.channels;
        for (Index c = 0; c < group_channels_; ++c) target[c] = plus(target[c], patch[c]);
      }
    }
  }

  Window window_;
  Index group_channels_;
  Index groups_;
  Index group_outputs_;
  Index patch_;
  Index pixels_;
  Product<T> product_;
  Scratch<T> patches_;
};

}  // namespace detail

template <>
struct Kernel<ops::Conv2D, Cpu> {
  static bool takes_epilogue(Inference& op) { return !detail::channels_first(op); }

  static Launch bind(Binding& op) {
    const detail::Window window = ops::Conv2D::window_of(op, op.shape(0), op.shape(1));
    return op.dispatch<ops::Conv2D::types>([&]<class T>() {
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
