#include "convolution_on_cudnn.hpp"

#include "gpu_epilogue.hpp"
#include "layer_operand.hpp"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

namespace runnel::detail::nvidia {
namespace {

/// A number for each axis of a batch of images. Of a filter, the output channels are the batch.
struct ImageAxes {
  Index batch;
  Index y;
  Index x;
  Index channels;

  Dims in_order(bool channels_first) const { return image_dims(channels_first, batch, y, x, channels); }
  Index size() const { return batch * y * x * channels; }
  ImageAxes strides(bool channels_first) const {
    if (channels_first) return {channels * y * x, x, 1, y * x};
    return {y * x * channels, x * channels, channels, 1};
  }
};

/// How cuDNN gets all three arrays.
struct CudnnFormat {
  DType dtype;
  bool channels_first;
};

/// In the order in which they are tried. Tensor cores want the channels last, and all else wants them first.
std::vector<CudnnFormat> formats_for(const Binding& op) {
  const DType dtype = op.output_dtype();
  const bool is_plain = !CudnnConvolution::uses_tensor_cores(op.stream<GpuStream>(), dtype);
  std::vector<CudnnFormat> formats{{dtype, is_plain}, {dtype, !is_plain}};
  if (rounds_to_bfloat16(op)) formats.insert(formats.begin(), {DType::bfloat16, false});
  return formats;
}

/// cuDNN pads both ends of an axis alike. Where that would give other outputs, it gets images that hold the difference.
/// They also hold any padding that is as wide as the window, which not all of its algorithms take. Returns how much the
/// images grow before their first pixel.
Index even_out(WindowAxis& axis) {
  const Index room = axis.input + 2 * axis.pad_before - axis.span();
  if (axis.pad_before < axis.span() && room >= 0 && room / axis.stride + 1 == axis.output) return 0;
  const Index common = std::min({axis.pad_before, axis.pad_after, axis.span() - 1});
  const Index before = axis.pad_before - common;
  axis.input = axis.padded() - 2 * common;
  axis.pad_before = axis.pad_after = common;
  return before;
}

/// One of the three arrays as the node has it, and where it lies within the one that cuDNN gets.
struct NodeArray {
  ImageAxes sizes;
  ImageAxes strides;
  ImageAxes padded = sizes;
  Spatial corner{0, 0};
};

/// One of the three arrays as cuDNN gets it: the node's own if that will do, and else a copy.
class CudnnArray {
 public:
  /// Without an input, it is the result.
  CudnnArray(Binding& op, std::optional<int> input, const NodeArray& array, CudnnFormat format) : input_(input) {
    const Dims sizes = array.sizes.in_order(format.channels_first);
    const Layout own{0, array.strides.in_order(format.channels_first)};
    const ImageAxes strides = array.padded.strides(format.channels_first);
    const Layout copied{array.corner.y * strides.y + array.corner.x * strides.x,
                        strides.in_order(format.channels_first)};
    const DType dtype = op.output_dtype();
    const DeviceCopy copy = (input ? DeviceCopy::of({dtype, format.dtype}, sizes, own, copied)
                                   : DeviceCopy::of({format.dtype, dtype}, sizes, copied, own))
                                .value();
    const bool is_padded = array.padded.size() != array.sizes.size();
    if (!is_padded && copy.keeps_order()) return;
    if (input && !is_padded) {
      arranged_ = LayerInput::of(op, *input, Arrangement{sizes, own.strides}, format.dtype);
    } else {
      staging_ = {copy, op.scratch(format.dtype, array.padded.size())};
      bytes_ = array.padded.size() * size_of(format.dtype);
    }
  }

  /// Where the array will be for the work that is queued next.
  void* stage(GpuStream& stream, const Call& call) const {
    if (arranged_) return const_cast<void*>((*arranged_)(stream, call));
    if (!staging_) return input_ ? internals(call).operand(*input_) : call.output();
    if (input_) {
      stream.clear(call[staging_->scratch], bytes_);
      staging_->copy(stream, call.input(*input_), call[staging_->scratch]);
    }
    return call[staging_->scratch];
  }

  void deliver(const GpuStream& stream, const Call& call) const {
    if (!input_ && staging_) staging_->copy(stream, call[staging_->scratch], call.output());
  }

 private:
  std::optional<int> input_;
  std::optional<LayerInput> arranged_;
  std::optional<Staging> staging_;
  std::size_t bytes_ = 0;
};

}  // namespace

Launch bind_on_cudnn(Binding& op, const ConvolutionNode& node) {
  const Window& window = node.window;
  const Shape& filter = node.filter;
  Window even = window;
  const Spatial corner{even_out(even.y), even_out(even.x)};
  const ImageAxes images{window.batch, window.y.input, window.x.input, window.channels};
  const ImageAxes convolved{window.batch, window.y.output, window.x.output, filter[3]};
  const std::array<NodeArray, 3> own{
      {{images, images.strides(window.channels_first), {even.batch, even.y.input, even.x.input, even.channels}, corner},
       {{filter[3], filter[0], filter[1], filter[2]}, {1, filter.size(1, 4), filter.size(2, 4), filter[3]}},
       {convolved, convolved.strides(window.channels_first)}}};

  for (const CudnnFormat format : formats_for(op)) {
    even.channels_first = format.channels_first;
    std::optional<CudnnConvolution> found = CudnnConvolution::find(op, node.result, format.dtype, even, filter);
    if (!found) continue;
    std::vector<CudnnArray> arrays;
    for (std::size_t i = 0; i < own.size(); ++i) {
      const bool is_result = i == static_cast<std::size_t>(node.result);
      arrays.emplace_back(op, is_result ? std::nullopt : std::optional(node.inputs[i]), own[i], format);
    }
    return [&stream = op.stream<GpuStream>(), convolve = *std::move(found), arrays = std::move(arrays),
            epilogue = GpuEpilogue(op)](const Call& call) {
      convolve(call, {arrays[0].stage(stream, call), arrays[1].stage(stream, call), arrays[2].stage(stream, call)});
      for (const CudnnArray& array : arrays) array.deliver(stream, call);
      epilogue(stream, call);
    };
  }
  return op.decline();
}

}  // namespace runnel::detail::nvidia
