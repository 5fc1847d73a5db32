#pragma once

#include <runnel/detail/kernels/channels_last.hpp>
#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/convolution.hpp>

#include <memory>

namespace runnel {
namespace detail {

/// With the node's epilogue. It is compiled for float32 and float64.
template <class T>
class DepthwiseConvolution {
 public:
  DepthwiseConvolution(Binding& op, const Window& window, Index multiplier);

  void operator()(const Call& call, const T* images, T* output) const;

 private:
  class Engine;

  std::shared_ptr<const Engine> engine_;
};

}  // namespace detail

template <>
struct Kernel<ops::DepthwiseConv2dNative, Cpu> {
  using passes = detail::PassList<detail::ChainLines>;

  static bool takes_epilogue(Inference& op) { return !detail::channels_first(op); }

  template <DTypeSet types = ops::DepthwiseConv2dNative::types>
  static Launch bind(Binding& op) {
    const detail::Window window = ops::DepthwiseConv2dNative::window_of(op, op.shape(0), op.shape(1));
    return op.dispatch<types>([&]<class T>() {
      return detail::channels_last<T>(op, 0, detail::DepthwiseConvolution<T>(op, window, op.shape(1)[3]));
    });
  }
};

}  // namespace runnel
