#pragma once

#include <runnel/kernels/cpu/binary.hpp>
#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/activation_gradient.hpp>

#include <algorithm>
#include <concepts>

namespace runnel {

template <std::derived_from<detail::ActivationGradient> Op>
struct Kernel<Op, Cpu> : detail::HasFormula {
  static Launch bind(Binding& op) {
    return op.dispatch<Op::types>([&]<class T>() {
      return detail::bind_binary(op, detail::binary_loop<Op, T>(op.instruction_set()), op.shape(0).dims());
    });
  }

  static detail::Formula formula(Inference& op, InstructionSet instructions) {
    if (op.shape(0) != op.shape(1)) return {};
    return detail::Formula::of_fold(op, detail::Primitive::of<Op>(detail::binary_loop<Op, float>(instructions)));
  }
};

template <>
struct Kernel<ops::LeakyReluGrad, Cpu> {
  template <class Lazy = void>
  static Launch bind(Binding& op) {
    op.may_overwrite(0);
    return op.dispatch<ops::LeakyReluGrad::types>([&]<class T>() {
      return [size = op.shape(0).size(), alpha = op.attribute<float>(ops::LeakyReluGrad::parameter)](const Call& call) {
        call.stop_check().for_each(size, [alpha, dy = call.input<T>(0), x = call.input<T>(1), dx = call.output<T>()](
                                             Index i) { dx[i] = ops::LeakyReluGrad::apply(dy[i], x[i], alpha); });
      };
    });
  }
};

}  // namespace runnel
