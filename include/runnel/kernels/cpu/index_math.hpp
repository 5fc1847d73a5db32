#pragma once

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
    return dispatch<Op::types, Launch>(op.output_dtype(), [&]<class T>() {
      return [results = Op::results(inputs)](const Call& call) {
        for (int i = 0; i < std::ssize(results); ++i) {
          std::ranges::transform(results[i], call.output<T>(i), [](Index value) { return static_cast<T>(value); });
        }
      };
    });
  }
};

}  // namespace runnel
