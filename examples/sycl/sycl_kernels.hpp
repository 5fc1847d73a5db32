#pragma once

// float32 elementwise ops and the matrix product. Whatever has no kernel here, or is declined, runs on the CPU.

#include "sycl_device.hpp"

#include <runnel/kernels.hpp>

/// A kernel whose output element `i` is `element(i, x, y)`, where `x` and `y` are the first and the last input.
template <class Element>
runnel::Launch each_element(runnel::Binding& op, Element element) {
  if (op.dtype(0) != runnel::DType::float32) return op.decline();
  return [&queue = op.stream<SyclStream>().queue, element, size = op.output_shape().size(),
          last = op.input_count() - 1](const runnel::Call& call) {
    queue.parallel_for(sycl::range<1>(size), [element, x = call.input<float>(0), y = call.input<float>(last),
                                              z = call.output<float>()](sycl::id<1> i) { z[i] = element(i[0], x, y); });
  };
}

template <>
struct runnel::Kernel<runnel::ops::Relu, SyclDevice> {
  static Launch bind(Binding& op) {
    return each_element(op, [](std::size_t i, const float* x, const float* /*y*/) { return x[i] < 0 ? 0 : x[i]; });
  }
};

template <>
struct runnel::Kernel<runnel::ops::Tanh, SyclDevice> {
  static Launch bind(Binding& op) {
    return each_element(op, [](std::size_t i, const float* x, const float* /*y*/) { return sycl::tanh(x[i]); });
  }
};

template <>
struct runnel::Kernel<runnel::ops::AddV2, SyclDevice> {
  static Launch bind(Binding& op) {
    if (op.shape(0) != op.shape(1)) return op.decline();
    return each_element(op, [](std::size_t i, const float* x, const float* y) { return x[i] + y[i]; });
  }
};

template <>
struct runnel::Kernel<runnel::ops::Mul, SyclDevice> {
  static Launch bind(Binding& op) {
    if (op.shape(0) != op.shape(1)) return op.decline();
    return each_element(op, [](std::size_t i, const float* x, const float* y) { return x[i] * y[i]; });
  }
};

template <>
struct runnel::Kernel<runnel::ops::BiasAdd, SyclDevice> {
  static Launch bind(Binding& op) {
    if (op.attribute<std::string>("data_format") != "NHWC") return op.decline();
    const std::size_t channels = op.shape(1).size();
    return each_element(
        op, [channels](std::size_t i, const float* x, const float* bias) { return x[i] + bias[i % channels]; });
  }
};

template <>
struct runnel::Kernel<runnel::ops::MatMul, SyclDevice> {
  static Launch bind(Binding& op) {
    if (op.attribute<bool>("transpose_a") || op.attribute<bool>("transpose_b")) return op.decline();
    const std::size_t depth = op.shape(1)[0];
    const std::size_t columns = op.shape(1)[1];
    return each_element(op, [depth, columns](std::size_t i, const float* a, const float* b) {
      float sum = 0;
      for (std::size_t k = 0; k < depth; ++k) sum += a[i / columns * depth + k] * b[k * columns + i % columns];
      return sum;
    });
  }
};

/// A device gets its kernels for the ops that a set names one by one.
using SyclKernels = runnel::KernelSet<runnel::StandardKernels, runnel::ops::AddV2, runnel::ops::BiasAdd,
                                      runnel::ops::MatMul, runnel::ops::Mul, runnel::ops::Relu, runnel::ops::Tanh>;
