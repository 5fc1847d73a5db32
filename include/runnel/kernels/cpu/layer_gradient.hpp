#pragma once

#include <runnel/detail/kernels/depthwise_gradient.hpp>
#include <runnel/detail/kernels/filter_gradient.hpp>
#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/layer_gradient.hpp>

namespace runnel {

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

}  // namespace runnel
