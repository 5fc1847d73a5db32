#pragma once

#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/layer_gradient.hpp>

namespace runnel {

template <>
struct Kernel<ops::Conv2DBackpropFilter, Cpu> {
  static Launch bind(Binding& op);
};

template <>
struct Kernel<ops::DepthwiseConv2dNativeBackpropFilter, Cpu> {
  static Launch bind(Binding& op);
};

template <>
struct Kernel<ops::DepthwiseConv2dNativeBackpropInput, Cpu> {
  static Launch bind(Binding& op);
};

}  // namespace runnel
