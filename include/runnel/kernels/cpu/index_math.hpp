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

}  // namespace runnel
