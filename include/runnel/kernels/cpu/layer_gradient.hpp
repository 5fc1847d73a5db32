#pragma once

#include <runnel/detail/kernels/depthwise_gradient.hpp>
#include <runnel/detail/kernels/filter_gradient.hpp>
#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/layer_gradient.hpp>

#include <concepts>

namespace runnel {
namespace detail {
/// `node` has the attributes.
Launch bind_max_pool_gradient(Binding& op, const NodeView& node);
Launch bind_batch_norm_gradient(Binding& op);
}  // namespace detail

template <>
struct Kernel<ops::BiasAddGrad, Cpu> {
  static Launch bind(Binding& op);
};

template <>
struct Kernel<ops::Conv2DBackpropFilter, Cpu> {
  template <DTypeSet types = ops::Conv2DBackpropFilter::types>
  static Launch bind(Binding& op) {
    const detail::Window window = ops::Conv2D::window_of(op, op.shape(0), op.output_shape());
    return op.dispatch<types>([&]<class T>() { return detail::bind_filter_gradient<T>(op, window); });
  }
};

template <>
struct Kernel<ops::DepthwiseConv2dNativeBackpropFilter, Cpu> {
  template <DTypeSet types = ops::DepthwiseConv2dNativeBackpropFilter::types>
  static Launch bind(Binding& op) {
    return op.dispatch<types>([&]<class T>() { return detail::bind_depthwise_filter_gradient<T>(op); });
  }
};

template <>
struct Kernel<ops::DepthwiseConv2dNativeBackpropInput, Cpu> {
  template <DTypeSet types = ops::DepthwiseConv2dNativeBackpropInput::types>
  static Launch bind(Binding& op) {
    return op.dispatch<types>([&]<class T>() { return detail::bind_depthwise_input_gradient<T>(op); }, 1);
  }
};

template <>
struct Kernel<ops::AvgPoolGrad, Cpu> {
  static Launch bind(Binding& op);
};

template <>
struct Kernel<ops::MaxPoolGrad, Cpu> {
  static bool takes_epilogue(Inference& op) { return !detail::channels_first(op); }
  static Launch bind(Binding& op) { return detail::bind_max_pool_gradient(op, op); }
};

template <>
struct Kernel<ops::MaxPoolGradV2, Cpu> {
  static Launch bind(Binding& op) {
    return ops::MaxPoolV2::as_max_pool(op, op.integers(3), op.integers(4), [&](const detail::NodeView& node) {
      return detail::bind_max_pool_gradient(op, node);
    });
  }
};

template <>
struct Kernel<ops::LRNGrad, Cpu> {
  static Launch bind(Binding& op);
};

template <std::derived_from<detail::BatchNormGradient> Op>
struct Kernel<Op, Cpu> {
  static Launch bind(Binding& op) { return detail::bind_batch_norm_gradient(op); }
};

}  // namespace runnel
