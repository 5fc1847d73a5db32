#pragma once

#include <runnel/kernels/cpu/binary.hpp>
#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/activation_gradient.hpp>

#include <concepts>

namespace runnel {

template <std::derived_from<detail::ActivationGradient> Op>
struct Kernel<Op, Cpu> : detail::HasFormula {
  static Launch bind(Binding& op) {
    return op.dispatch<Op::types>([&]<class T>() {
      return detail::bind_binary(op, detail::binary_loop<Op, T>(op.instruction_set()), op.shape(0).dims(), nullptr,
                                 detail::parameter_of<Op>(op));
    });
  }

  static detail::Formula formula(Inference& op, InstructionSet instructions) {
    if (op.shape(0) != op.shape(1)) return {};
    return detail::binary_formula<Op, Op::types>(op, instructions);
  }
};

}  // namespace runnel
