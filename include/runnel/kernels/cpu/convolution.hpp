#pragma once

#include <runnel/detail/kernels/channels_last.hpp>
#include <runnel/detail/kernels/convolution_lines.hpp>
#include <runnel/detail/kernels/depthwise_convolution.hpp>
#include <runnel/detail/kernels/gemm.hpp>
#include <runnel/detail/kernels/padded_images.hpp>
#include <runnel/detail/kernels/winograd.hpp>
#include <runnel/detail/ops/arithmetic.hpp>
#include <runnel/kernels/cpu/generate.hpp>
#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/convolution.hpp>

#include <algorithm>
#include <concepts>
#include <optional>

namespace runnel {
namespace detail {

/// A convolution as a GEMM whose rows are output pixels. `narrow_weights` is as for `Gemm`.
template <class T, bool narrow_weights = false>
class DirectConvolution {
 public:
  /// `filter_input` is the node's input that is the filter, unless the caller computes the filter. `ports` says which
  /// of the images that it is called with are the node's own.
  DirectConvolution(Binding& op, const Window& window, const Shape& filter, std::optional<int> filter_input = 1,
                    GemmPorts ports = {})
      : padded_(op, window), gemm_(op, gemm_of(window, filter, filter_input, output_pitch(op, filter[3]), ports)) {}

  void operator()(const Call& call, const T* images, T* output) const {
    (*this)(call, images, call.input<T>(1), output);
  }
  void operator()(const Call& call, const T* images, const T* filter, T* output) const {
    gemm_(call, padded_(call, images), filter, output);
  }

 private:
  GemmShape gemm_of(const Window& window, const Shape& filter, std::optional<int> filter_input, Index pitch,
                    GemmPorts ports) const {
    const Index groups = window.channels / filter[2];
    const Index group_outputs = filter[3] / groups;
    return {.rows = padded_.pixels(),
            .segments = padded_.taps(filter[2]),
            .columns = group_outputs,
            .output_stride = pitch,
            .weights = {.input = filter_input, .depth_stride = filter[3]},
            .batches = {{groups, filter[2], group_outputs, group_outputs}},
            .ports = {padded_.pads() ? std::nullopt : ports.left, ports.is_output}};
  }

  PaddedImages<T> padded_;
  Gemm<GemmTypes<T>, narrow_weights> gemm_;
};

/// A convolution with a group for each channel is a depthwise one, whose filter lies in memory in the same way. Returns
/// the outputs of each channel, or 0 if it is another kind or those are enough to fill the columns of a GEMM.
inline Index depthwise_multiplier(const Window& window, const Shape& filter) {
  constexpr Index least_columns = 8;
  const bool is_depthwise =
      filter[2] == 1 && window.channels > 1 && filter.size(0, 2) > 0 && filter[3] < least_columns * window.channels;
  return is_depthwise ? filter[3] / window.channels : 0;
}

/// With a stride of 1, the gradient of the images is a convolution too, by the filter rotated by 180 degrees and with
/// its input and output channels swapped.
template <class T>
class FlippedConvolution {
 public:
  /// There must be enough pixels to repay rotating the filter, and enough channels to fill the columns of the GEMM.
  static bool suits(const Window& window, const Shape& filter) {
    const auto is_plain = [](const WindowAxis& axis) {
      return axis.stride == 1 && axis.output > 0 && std::max(axis.pad_before, axis.pad_after) < axis.span();
    };
    return is_plain(window.y) && is_plain(window.x) && window.channels == filter[2] && filter[2] >= 8 &&
           filter[3] > 0 && window.batch * window.y.input * window.x.input >= 256;
  }

  static std::optional<WinogradConvolution> by_winograd(Binding& op, const Window& window, const Shape& filter) {
    return WinogradConvolution::bind(op, reversed(window, filter[3]), swapped(filter), true);
  }

  FlippedConvolution(Binding& op, const Window& window, const Shape& filter)
      : flip_(dtype_of<T>, {filter.size(0, 2), filter[3], filter[2]},
              {filter.size() - filter.size(2, 4), {-filter.size(2, 4), 1, filter[3]}}),
        flipped_(op.scratch<T>(filter.size())),
        convolve_(op, reversed(window, filter[3]), swapped(filter), std::nullopt) {}

  void operator()(const Call& call, const T* gradient, T* images) const {
    flip_(call.input(1), call[flipped_]);
    convolve_(call, gradient, call[flipped_], images);
  }

 private:
  static Shape swapped(const Shape& filter) { return {filter[0], filter[1], filter[3], filter[2]}; }

  static Window reversed(Window window, Index channels) {
    window.channels = channels;
    for (WindowAxis* axis : {&window.y, &window.x}) {
      axis->input = axis->output;
      axis->pad(axis->span() - 1 - axis->pad_before, axis->span() - 1 - axis->pad_after);
    }
    return window;
  }

  StridedCopy flip_;
  Scratch<T> flipped_;
  DirectConvolution<T> convolve_;
};

/// Where the windows tile the image, as when a U-Net doubles its size, each pixel of the gradient times a line of the
/// filter is a finished piece of a line of the image.
inline bool tiles_image(const Window& window, const Shape& filter) {
  const auto tiles = [](const WindowAxis& axis) {
    return axis.filter == axis.stride && axis.dilation == 1 && axis.padded() == axis.input &&
           axis.output * axis.filter == axis.input;
  };
  return tiles(window.y) && tiles(window.x) && window.channels == filter[2];
}

inline GemmShape tiling_gemm(const Window& window, const Shape& filter) {
  const Index piece = filter.size(1, 3);
  const Index line = window.x.output * piece;
  return {.rows = {window.x.output, filter[3]},
          .segments = {{0, filter[3]}},
          .columns = piece,
          .output_stride = piece,
          .weights = {.input = 1, .depth_stride = 1, .column_stride = filter[3]},
          .batches = {{window.batch * window.y.output, window.x.output * filter[3], 0, filter[0] * line},
                      {filter[0], 0, filter.size(1, 4), line}}};
}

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
        gemm_(op, {.rows = {pixels_, outputs_},
                   .segments = {{0, outputs_ / groups_}},
                   .columns = patch_,
                   .output_stride = groups_ * patch_,
                   .weights = {.input = 1, .depth_stride = 1, .column_stride = outputs_},
                   .batches = {{groups_, outputs_ / groups_, outputs_ / groups_, patch_}},
                   .uses = window.batch,
                   .applies_epilogue = false}),
        epilogue_loop_(vector_epilogue(op.instruction_set())),
        epilogue_(internals(op).epilogue()),
        patches_(op.scratch<T>(Shape{pixels_, groups_, patch_}.size())) {}

  void operator()(const Call& call, const T* gradient, T* images) const {
    const Index width = window_.x.input * window_.channels;
    const Cost cost{2 * Cost::of_moving_an_element * static_cast<double>(pixels_ * groups_ * patch_) /
                    static_cast<double>(window_.y.input)};
    for (Index image = 0; image < window_.batch; ++image) {
      call.stop_check().now();
      gemm_(call, gradient + image * pixels_ * outputs_, call.input<T>(1), call[patches_]);
      call.parallel_for(window_.y.input, cost, [&](Index first, Index last) {
        for (Index row = first; row < last; ++row) {
          const Index position = (image * window_.y.input + row) * width;
          sum_line(call[patches_], row, images + position);
          if constexpr (std::same_as<T, float>) {
            if (epilogue_.is_empty()) continue;
            epilogue_loop_(epilogue_.at(call, 0, position), images + position, window_.x.input, window_.channels);
            epilogue_.map(call, images + position, position, 1, width, width);
          }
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
  Gemm<GemmTypes<T>> gemm_;
  EpilogueLoop epilogue_loop_;
  BoundEpilogue<T> epilogue_;
  Scratch<T> patches_;  // [pixel][group][tap][channel]
};

template <class T>
Launch bind_transposed_convolution(Binding& op, const Window& window, const Shape& filter, bool channels_first) {
  const auto launch = [&](auto body) { return channels_last<T>(op, 2, channels_first, 1, std::move(body)); };
  if (tiles_image(window, filter)) {
    const Gemm<GemmTypes<T>> gemm(op, tiling_gemm(window, filter));
    return launch(
        [gemm](const Call& call, const T* gradient, T* images) { gemm(call, gradient, call.input<T>(1), images); });
  }
  if (!FlippedConvolution<T>::suits(window, filter)) return launch(TransposedConvolution<T>(op, window, filter));
  if constexpr (std::same_as<T, float>) {
    if (auto fast = FlippedConvolution<T>::by_winograd(op, window, filter)) return launch(*std::move(fast));
  }
  return launch(FlippedConvolution<T>(op, window, filter));
}

}  // namespace detail

template <>
struct Kernel<ops::Conv2D, Cpu> : detail::TakesEpilogue {
  using passes = detail::PassList<detail::HoistPools, detail::HoistStrides, detail::FusePrologues>;

  static bool takes_epilogue(Inference& op) { return !detail::channels_first(op); }

  template <DTypeSet types = ops::Conv2D::types>
  static Launch bind(Binding& op) {
    const detail::Window window = ops::Conv2D::window_of(op, op.shape(0), op.shape(1));
    const bool writes_directly = op.output_dtype() == DType::float32 && !detail::channels_first(op);
    return op.dispatch<types>([&]<class T>() {
      if constexpr (std::floating_point<T>) {
        if (const Index multiplier = detail::depthwise_multiplier(window, op.shape(1))) {
          return detail::bind_depthwise<T>(op, window, multiplier);
        }
      }
      if constexpr (std::same_as<T, float>) {
        if (writes_directly) detail::offer_output_pitch(op);
        if (auto fast = detail::WinogradConvolution::bind(op, window, op.shape(1))) {
          return detail::channels_last<T>(op, 0, *std::move(fast));
        }
        detail::offer_convolution_lines(op, window, op.shape(1));
      }
      const detail::GemmPorts ports = writes_directly ? detail::GemmPorts{0, true} : detail::GemmPorts();
      return detail::channels_last<T>(
          op, 0, detail::DirectConvolution<T, detail::may_be_widened<T, types>>(op, window, op.shape(1), 1, ports));
    });
  }
};

template <>
struct Kernel<ops::Conv2DBackpropInput, Cpu> : detail::TakesEpilogue {
  using passes = detail::PassList<detail::FuseEpilogues>;

  static bool takes_epilogue(Inference& op) { return !detail::channels_first(op); }

  template <DTypeSet types = ops::Conv2DBackpropInput::types>
  static Launch bind(Binding& op) {
    if (op.shape(2).size() == 0 && detail::BoundEpilogue<float>(detail::internals(op).epilogue()).is_empty()) {
      return detail::fill_with(op, Tensor(op.output_dtype(), {}));
    }
    const detail::Window window = ops::Conv2D::window_of(op, op.output_shape(), op.shape(1));
    return op.dispatch<types>(
        [&]<class T>() {
          return detail::bind_transposed_convolution<T>(op, window, op.shape(1), detail::channels_first(op));
        },
        1);
  }
};

}  // namespace runnel
