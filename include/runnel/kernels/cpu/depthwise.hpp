#pragma once

#include <runnel/detail/kernels/depthwise_convolution.hpp>
#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/convolution.hpp>

namespace runnel {

template <>
struct Kernel<ops::DepthwiseConv2dNative, Cpu> : detail::TakesEpilogue {
  using passes = detail::PassList<detail::ChainLines>;

  static bool takes_epilogue(Inference& op) { return !detail::channels_first(op); }

  template <DTypeSet types = ops::DepthwiseConv2dNative::types>
  static Launch bind(Binding& op) {
    const detail::Window window = ops::DepthwiseConv2dNative::window_of(op, op.shape(0), op.shape(1));
    return op.dispatch<types>([&]<class T>() { return detail::bind_depthwise<T>(op, window, op.shape(1)[3]); });
  }
};

}  // namespace runnel
