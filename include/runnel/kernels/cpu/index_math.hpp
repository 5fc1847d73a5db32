#pragma once

#include <runnel/kernels/cpu/inspect.hpp>
#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/index_math.hpp>

#include <algorithm>
#include <concepts>
#include <vector>

namespace runnel {

template <std::derived_from<detail::IndexMath> Op>
struct Kernel<Op, Cpu> {
  static Launch bind(Binding& op) {
    std::vector<Dims> inputs(op.input_count());
    for (int i = 0; i < op.input_count(); ++i) inputs[i] = op.integers(i);
    return detail::write_integers(op, Op::results(inputs));
  }
};

template <>
struct Kernel<ops::InvertPermutation, Cpu> {
  template <class Lazy = void>
  static Launch bind(Binding& op) {
    return op.dispatch<ops::InvertPermutation::types>([&]<class T>() {
      return [size = op.shape(0).size()](const Call& call) {
        StopCheck stop = call.stop_check();
        stop.fill(call.output<T>(), size, -1);
        stop.for_each(size, [size, order = call.input<T>(0), inverse = call.output<T>()](Index i) {
          require(order[i] >= 0 && order[i] < size, "{} is outside [0, {})", order[i], size);
          require(inverse[order[i]] < 0, "the permutation has {} twice", order[i]);
          inverse[order[i]] = static_cast<T>(i);
        });
      };
    });
  }
};

}  // namespace runnel
