#pragma once

#include <runnel/detail/kernels/pad_copy.hpp>
#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/pad.hpp>

namespace runnel {

template <>
struct Kernel<ops::Pad, Cpu> {
  static Launch bind(Binding& op) {
    if (op.shape(0) == op.output_shape()) return op.view();
    return [pad = detail::PadCopy(op.dtype(0), op.shape(0).dims(), op.integers(1)), zero = Tensor(op.dtype(0), {})](
               const Call& call) { pad(call.input(0), call.output(), zero.data(), call.stop_check()); };
  }
};

template <>
struct Kernel<ops::PadV2, Cpu> {
  static Launch bind(Binding& op) {
    return [pad = detail::PadCopy(op.dtype(0), op.shape(0).dims(), op.integers(1))](const Call& call) {
      pad(call.input(0), call.output(), call.input(2), call.stop_check());
    };
  }
};

template <>
struct Kernel<ops::MirrorPad, Cpu> {
  static Launch bind(Binding& op) {
    return [pad = detail::PadCopy(op.dtype(0), op.shape(0).dims(), op.integers(1), ops::MirrorPad::skipped(op))](
               const Call& call) { pad(call.input(0), call.output(), call.output(), call.stop_check()); };
  }
};

}  // namespace runnel
