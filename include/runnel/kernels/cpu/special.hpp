#pragma once

#include <runnel/detail/kernels/widest.hpp>
#include <runnel/kernels/cpu/binary.hpp>
#include <runnel/kernels/cpu/unary.hpp>
#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/bitwise.hpp>
#include <runnel/ops/complex.hpp>
#include <runnel/ops/special.hpp>

#include <algorithm>
#include <cmath>
#include <concepts>

namespace runnel {

template <>
struct Kernel<ops::ApproximateEqual, Cpu> {
  template <class Lazy = void>
  static Launch bind(Binding& op) {
    return op.dispatch<ops::ApproximateEqual::types>([&]<class T>() {
      return [size = op.shape(0).size(), tolerance = T{op.attribute<float>("tolerance")},
              instructions = op.instruction_set()](const Call& call) {
        detail::run_widest(instructions, [&] {
          std::transform(call.input<T>(0), call.input<T>(0) + size, call.input<T>(1), call.output<bool>(),
                         [tolerance](T x, T y) { return std::abs(x - y) <= tolerance; });
        });
      };
    });
  }
};

}  // namespace runnel
