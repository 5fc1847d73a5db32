// Convolutions and their gradients: as a product where the filter is 1x1, by a kernel of Runnel's where each channel is
// on its own, and else by cuDNN.

#include "convolution_on_cudnn.hpp"
#include "families.hpp"
#include "gpu_epilogue.hpp"
#include "layer_operand.hpp"
#include "movement_plan.hpp"
#include "product.hpp"
#include "sliding_window.hpp"

#include <runnel/ops/convolution.hpp>
#include <runnel/ops/layer_gradient.hpp>

#include <algorithm>
#include <array>

namespace runnel::detail::nvidia {
namespace {

using Result = ConvolutionNode::Result;

Launch bind_by_channel(Binding& op, const ConvolutionNode& node) {
  return [&stream = op.stream<GpuStream>(), dtype = op.output_dtype(), window = narrowed(node.window, node.filter[3]),
          epilogue = GpuEpilogue(op)](const Call& call) {
    queue_depthwise(stream, dtype, window, epilogue.parts(call), call.input(0), call.input(1), call.output());
  };
}

/// The positions in `ConvolutionNode::inputs` of the two arrays from which a result is computed.
std::array<std::size_t, 2> operands_of(Result result) {
  if (result == Result::convolved) return {0, 1};
  return result == Result::images ? std::array<std::size_t, 2>{2, 1} : std::array<std::size_t, 2>{0, 2};
}

Launch bind_pointwise(Binding& op, const ConvolutionNode& node) {
  struct Loop {
    Index size;
    std::array<Index, 3> strides;  // in the images, the filter and the convolved images
  };
  const Index pixels = node.window.y.input * node.window.x.input;
  const Index inputs = node.filter[2];
  const Index outputs = node.filter[3];
  const bool is_first = node.window.channels_first;
  std::array<Loop, 4> loops{{{node.window.batch, {pixels * inputs, 0, pixels * outputs}},
                             {pixels, {is_first ? 1 : inputs, 0, is_first ? 1 : outputs}},
                             {inputs, {is_first ? pixels : 1, outputs, 0}},
                             {outputs, {0, 1, is_first ? pixels : 1}}}};
  const auto result = static_cast<std::size_t>(node.result);
  std::ranges::stable_sort(loops, std::greater(), [&](const Loop& loop) { return loop.strides[result]; });
  const auto [left, right] = operands_of(node.result);
  std::vector<ProductAxis> axes;
  for (const auto& [size, strides] : loops) axes.push_back({size, strides[left], strides[right], strides[result]});
  return bind_product(op, std::move(axes), node.inputs[left], node.inputs[right]);
}

Launch bind_convolution_node(Binding& op, const ConvolutionNode& node) {
  const auto& [result, window, filter, inputs] = node;
  const auto [left, right] = operands_of(result);
  if (!takes_types(op, {inputs[left], inputs[right]}) || !takes_sizes(window, filter[3])) return op.decline();
  if (result != Result::convolved) op.leave_unread(inputs[static_cast<std::size_t>(result)]);  // which has its sizes
  if (window.y.is_pointwise() && window.x.is_pointwise() && filter[2] == window.channels)
    return bind_pointwise(op, node);
  op.count_operations(2 * static_cast<double>(window.batch * window.y.output * window.x.output) *
                      static_cast<double>(filter.size()));
  constexpr Index most_taps_for_one_thread = 64;
  const bool is_by_channel = filter[2] == 1 && (filter.size(0, 2) <= most_taps_for_one_thread || window.channels > 1);
  return result == Result::convolved && is_by_channel ? bind_by_channel(op, node) : bind_on_cudnn(op, node);
}

/// A gradient op has the sizes of its result where the convolution has the array itself, and then the gradient.
template <Result result, bool is_depthwise>
Launch bind_convolution(Binding& op) {
  const Shape images = result == Result::images ? op.output_shape() : op.shape(0);
  Shape filter = result == Result::filter ? op.output_shape() : op.shape(1);
  if (is_depthwise) filter = {filter[0], filter[1], 1, filter.size(2, 4)};
  return bind_convolution_node(op, {result, Convolution::window_of(op, images, filter), filter, {0, 1, 2}});
}

}  // namespace
}  // namespace runnel::detail::nvidia

namespace runnel {

template <std::derived_from<detail::ForwardConvolution> Op>
struct Kernel<Op, cuda::Gpu> : detail::TakesEpilogue {
  static bool takes_epilogue(Inference& op) { return !detail::channels_first(op); }
  static Launch bind(Binding& op) {
    using namespace detail::nvidia;
    return bind_convolution<Result::convolved, std::same_as<Op, ops::DepthwiseConv2dNative>>(op);
  }
};

void detail::nvidia::add_convolution_kernels(KernelTable& table) {
  using namespace ops;
  table.add<cuda::Gpu>(OpList<Conv2D, DepthwiseConv2dNative>{});
  table.add<BoundBy<bind_convolution<Result::images, false>>>(OpList<Conv2DBackpropInput>{});
  table.add<BoundBy<bind_convolution<Result::filter, false>>>(OpList<Conv2DBackpropFilter>{});
  table.add<BoundBy<bind_convolution<Result::images, true>>>(OpList<DepthwiseConv2dNativeBackpropInput>{});
  table.add<BoundBy<bind_convolution<Result::filter, true>>>(OpList<DepthwiseConv2dNativeBackpropFilter>{});
}

}  // namespace runnel
