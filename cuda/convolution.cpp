// Convolutions and pooling.

#include "cudnn.hpp"
#include "families.hpp"
#include "gpu_epilogue.hpp"
#include "layer_operand.hpp"
#include "movement_plan.hpp"
#include "product.hpp"

#include <runnel/detail/kernels/finite.hpp>
#include <runnel/ops/convolution.hpp>
#include <runnel/ops/pool.hpp>

#include <algorithm>
#include <limits>
#include <utility>

namespace runnel::detail::nvidia {
namespace {

using Direction = CudnnConvolution::Direction;

/// Whether there are pixels, and all the arrays can be indexed in 32 bits, as cuDNN and Runnel's own kernels do.
bool takes_sizes(const Window& window, Index output_channels) {
  const auto fits = [](std::initializer_list<Index> dims) {
    double size = 1;
    for (const Index dim : dims) size *= static_cast<double>(dim);
    return size > 0 && size <= std::numeric_limits<int>::max();
  };
  const WindowAxis& y = window.y;
  const WindowAxis& x = window.x;
  return fits({y.input, x.input}) && fits({window.batch, y.padded(), x.padded(), window.channels}) &&
         fits({window.batch, y.output, x.output, output_channels}) &&
         fits({y.filter, x.filter, std::max(window.channels, output_channels)});
}

SlidingWindow narrowed(const Window& window, Index output_channels) {
  const auto narrow = [](Index value) { return static_cast<int>(value); };
  const auto axis = [&](const WindowAxis& from) -> SlidingWindow::Axis {
    return {narrow(from.input),    narrow(from.filter),     narrow(from.stride),
            narrow(from.dilation), narrow(from.pad_before), narrow(from.output)};
  };
  return {window.channels_first,   narrow(window.batch),
          narrow(window.channels), narrow(output_channels / window.channels),
          axis(window.y),          axis(window.x)};
}

Dims image_dims_of(const Window& window) {
  return image_dims(window.channels_first, window.batch, window.y.input, window.x.input, window.channels);
}

/// cuDNN pads both ends of an axis alike. Where that would give other outputs, it gets images that hold the difference.
/// They also hold any padding that is as wide as the window, which not all of its algorithms take.
struct EvenWindow {
  Window window;
  Dims sizes;       // the sizes of the node's own images
  Layout interior;  // where they lie within the padded ones

  explicit EvenWindow(const Window& given) : window(given), sizes(image_dims_of(given)) {
    const Index top = even_out(window.y);
    const Index left = even_out(window.x);
    interior.strides = row_major_strides(image_dims_of(window));
    const int height = window.channels_first ? 2 : 1;
    interior.offset = top * interior.strides[height] + left * interior.strides[height + 1];
  }

  Index padded_size() const { return Shape(image_dims_of(window)).size(); }

  /// The copy into the padded images, or out of them. There is none if cuDNN can use the node's own images.
  std::optional<Staging> staging(Binding& op, Direction direction) const {
    if (image_dims_of(window) == sizes) return std::nullopt;
    const DType dtype = op.output_dtype();
    const Layout dense{0, row_major_strides(sizes)};
    const auto copy = direction == Direction::forward ? DeviceCopy::of(dtype, sizes, dense, interior)
                                                      : DeviceCopy::of(dtype, sizes, interior, dense);
    return Staging{copy.value(), op.scratch(dtype, padded_size())};
  }

 private:
  /// Returns how much the images grow before their first pixel.
  static Index even_out(WindowAxis& axis) {
    const Index room = axis.input + 2 * axis.pad_before - axis.span();
    if (axis.pad_before < axis.span() && room >= 0 && room / axis.stride + 1 == axis.output) return 0;
    const Index common = std::min({axis.pad_before, axis.pad_after, axis.span() - 1});
    const Index before = axis.pad_before - common;
    axis.input = axis.padded() - 2 * common;
    axis.pad_before = axis.pad_after = common;
    return before;
  }
};

/// Input 1, with its output channels outermost and the rest in the order of an image.
LayerInput cudnn_filter(Binding& op, bool channels_first) {
  const Dims dims = op.shape(1).dims();
  const auto reordered = [&](const Dims& of) { return image_dims(channels_first, of[3], of[0], of[1], of[2]); };
  return LayerInput::of(op, 1, Arrangement{reordered(dims), reordered(row_major_strides(dims))}).value();
}

void count_convolution(Binding& op, const Window& window) {
  op.count_operations(2 * static_cast<double>(window.batch * window.y.output * window.x.output) *
                      static_cast<double>(op.shape(1).size()));
}

/// Each channel of the output is computed from one of the input.
Launch bind_by_channel(Binding& op, const Window& window, Index output_channels) {
  count_convolution(op, window);
  return [&stream = op.stream<GpuStream>(), dtype = op.output_dtype(), window = narrowed(window, output_channels),
          epilogue = GpuEpilogue(op)](const Call& call) {
    queue_depthwise(stream, dtype, window, epilogue.parts(call), call.input(0), call.input(1), call.output());
  };
}

Launch bind_pointwise(Binding& op, const Window& window, Index outputs) {
  const Index pixels = window.y.input * window.x.input;
  const Index inputs = window.channels;
  const ProductAxis batch{window.batch, pixels * inputs, 0, pixels * outputs};
  if (window.channels_first) {
    return bind_product(op, {batch, {outputs, 0, 1, pixels}, {pixels, 1, 0, 1}, {inputs, pixels, outputs, 0}});
  }
  return bind_product(op, {batch, {pixels, inputs, 0, outputs}, {outputs, 0, 1, 1}, {inputs, 1, outputs, 0}});
}

Launch bind_on_cudnn(Binding& op, const Window& window) {
  const EvenWindow even(window);
  std::optional<CudnnConvolution> found = CudnnConvolution::find(op, Direction::forward, even.window, op.shape(1));
  if (!found) return op.decline();
  count_convolution(op, window);
  return
      [&stream = op.stream<GpuStream>(), convolve = *std::move(found), padding = even.staging(op, Direction::forward),
       padded_bytes = even.padded_size() * size_of(op.output_dtype()), filter = cudnn_filter(op, window.channels_first),
       epilogue = GpuEpilogue(op)](const Call& call) {
        if (padding) {
          stream.clear(call[padding->scratch], padded_bytes);
          padding->copy(stream, call.input(0), call[padding->scratch]);
        }
        convolve(call, padding ? call[padding->scratch] : call.input(0), filter(stream, call), call.output());
        epilogue(stream, call);
      };
}

Launch bind_convolution(Binding& op) {
  const Shape filter = op.shape(1);
  const Window window = Convolution::window_of(op, op.shape(0), filter);
  if (!takes_types(op, {0, 1}) || !takes_sizes(window, filter[3])) return op.decline();
  if (window.y.is_pointwise() && window.x.is_pointwise() && filter[2] == window.channels) {
    return bind_pointwise(op, window, filter[3]);
  }
  constexpr Index most_taps_for_one_thread = 64;
  if (filter[2] == 1 && filter.size(0, 2) <= most_taps_for_one_thread) return bind_by_channel(op, window, filter[3]);
  return bind_on_cudnn(op, window);
}

Launch bind_depthwise(Binding& op) {
  const Window window = Convolution::window_of(op, op.shape(0), op.shape(1));
  const Index outputs = op.shape(1).size(2, 4);
  return takes_types(op, {0, 1}) && takes_sizes(window, outputs) ? bind_by_channel(op, window, outputs) : op.decline();
}

Launch bind_transposed_convolution(Binding& op) {
  const Window window = Convolution::window_of(op, op.output_shape(), op.shape(1));
  if (!takes_types(op, {1, 2}) || !takes_sizes(window, op.shape(1)[3])) return op.decline();
  const EvenWindow even(window);
  std::optional<CudnnConvolution> found = CudnnConvolution::find(op, Direction::transposed, even.window, op.shape(1));
  if (!found) return op.decline();
  op.leave_unread(0);
  count_convolution(op, window);
  return [&stream = op.stream<GpuStream>(), convolve = *std::move(found),
          cropping = even.staging(op, Direction::transposed),
          filter = cudnn_filter(op, window.channels_first)](const Call& call) {
    convolve(call, call.input(2), filter(stream, call), cropping ? call[cropping->scratch] : call.output());
    if (cropping) cropping->copy(stream, call[cropping->scratch], call.output());
  };
}

Launch bind_average_pool(Binding& op) {
  const Window window = Pooling::window_of(op, op.shape(0));
  if (!takes_types(op, {0}) || !takes_sizes(window, window.channels)) return op.decline();
  return [&stream = op.stream<GpuStream>(), dtype = op.output_dtype(), window = narrowed(window, window.channels)](
             const Call& call) { queue_average_pool(stream, dtype, window, call.input(0), call.output()); };
}

/// It reads the attributes from `node`, and not from `op`.
Launch bind_max_pool_as(Binding& op, const NodeView& node) {
  if (ops::MaxPool::channel_window(node) > 0) return op.decline();
  const Window window = Pooling::window_of(node, op.shape(0));
  if (!takes_types(op, {0}) || !takes_sizes(window, window.channels)) return op.decline();
  // TensorFlow gives a finite number for a window of negative infinities.
  return [&stream = op.stream<GpuStream>(), dtype = op.output_dtype(), window = narrowed(window, window.channels),
          least = lowest_finite<float>(op.output_dtype())](const Call& call) {
    queue_max_pool(stream, dtype, window, least, call.input(0), call.output());
  };
}

Launch bind_max_pool(Binding& op) { return bind_max_pool_as(op, op); }

Launch bind_max_pool_v2(Binding& op) {
  op.leave_unread(1);
  op.leave_unread(2);
  return ops::MaxPoolV2::as_max_pool(op, op.integers(1), op.integers(2),
                                     [&](const NodeView& node) { return bind_max_pool_as(op, node); });
}

}  // namespace
}  // namespace runnel::detail::nvidia

namespace runnel {

template <>
struct Kernel<ops::Conv2D, cuda::Gpu> : detail::TakesEpilogue {
  static bool takes_epilogue(Inference& op) { return !detail::channels_first(op); }
  static Launch bind(Binding& op) { return detail::nvidia::bind_convolution(op); }
};

template <>
struct Kernel<ops::DepthwiseConv2dNative, cuda::Gpu> : Kernel<ops::Conv2D, cuda::Gpu> {
  static Launch bind(Binding& op) { return detail::nvidia::bind_depthwise(op); }
};

void detail::nvidia::add_convolution_kernels(KernelTable& table) {
  table.add<cuda::Gpu>(OpList<ops::Conv2D, ops::DepthwiseConv2dNative>{});
  table.add<BoundBy<bind_transposed_convolution>>(OpList<ops::Conv2DBackpropInput>{});
  table.add<BoundBy<bind_average_pool>>(OpList<ops::AvgPool>{});
  table.add<BoundBy<bind_max_pool>>(OpList<ops::MaxPool>{});
  table.add<BoundBy<bind_max_pool_v2>>(OpList<ops::MaxPoolV2>{});
}

}  // namespace runnel
