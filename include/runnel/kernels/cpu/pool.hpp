#pragma once

#include <runnel/detail/kernels/channels_last.hpp>
#include <runnel/detail/kernels/finite.hpp>
#include <runnel/detail/kernels/pooler.hpp>
#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/pool.hpp>
#include <runnel/ops/reduce.hpp>

namespace runnel {

template <>
struct Kernel<ops::AvgPool, Cpu> {
  template <DTypeSet types = ops::AvgPool::types>
  static Launch bind(Binding& op) {
    const detail::Window window = ops::AvgPool::window_of(op, op.shape(0));
    return op.dispatch<types>([&]<class T>() {
      return detail::channels_last<T>(op, 0, detail::Pooler<T, true>(window, op.instruction_set(), 0));
    });
  }
};

template <>
struct Kernel<ops::MaxPool, Cpu> {
  template <class Lazy = void>
  static Launch bind(Binding& op) {
    return bind_as(op, op);
  }

  /// Binds the kernel with the window's attributes read from `node`, which MaxPoolV2 makes from its inputs.
  template <class Lazy = void>
  static Launch bind_as(Binding& op, const detail::NodeView& node) {
    const detail::Window window = window_of(op, node);
    const DType stored = op.dtype(0);
    return op.dispatch<ops::MaxPool::types>([&]<class T>() {
      // Over an image, TensorFlow gives a finite number for a window of negative infinities.
      const T start = ops::MaxPool::channel_window(node) > 0 ? detail::lowest<T>() : detail::lowest_finite<T>(stored);
      return detail::channels_last<T>(op, 0, detail::Pooler<T, false>(window, op.instruction_set(), start));
    });
  }

 private:
  static detail::Window window_of(const Binding& op, const detail::NodeView& node) {
    const Index size = ops::MaxPool::channel_window(node);
    if (size == 0) return ops::MaxPool::window_of(node, op.shape(0));
    // Pooling along the channels is pooling along one long line of single values.
    detail::Window line;
    line.batch = line.channels = 1;
    line.y = {.input = 1, .output = 1};
    line.x = {.input = op.shape(0).size(), .filter = size, .stride = size, .output = op.output_shape().size()};
    return line;
  }
};

template <>
struct Kernel<ops::MaxPoolV2, Cpu> {
  template <class Lazy = void>
  static Launch bind(Binding& op) {
    return ops::MaxPoolV2::as_max_pool(op, op.integers(1), op.integers(2), [&](const detail::NodeView& node) {
      return Kernel<ops::MaxPool, Cpu>::bind_as(op, node);
    });
  }
};

}  // namespace runnel
