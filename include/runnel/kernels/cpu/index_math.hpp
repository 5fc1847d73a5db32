#pragma once

#include <runnel/kernels/cpu/inspect.hpp>
#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/index_math.hpp>

#include <algorithm>
#include <concepts>
#include <span>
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

template <>
struct Kernel<ops::UnravelIndex, Cpu> {
  template <class Lazy = void>
  static Launch bind(Binding& op) {
    return op.dispatch<dtypes::indices>([&]<class T>() {
      return [count = op.shape(0).size(), rank = op.shape(1).size()](const Call& call) {
        const std::span dims(call.input<T>(1), rank);
        require(std::ranges::min(dims) > 0, "the dimensions must be positive, but are {}", dims);
        StopCheck stop = call.stop_check();
        for (Index i = 0; i < count; ++i, stop.after(rank)) {
          const T index = call.input<T>(0)[i];
          T rest = index;
          for (Index axis = rank; axis-- > 0; rest /= dims[axis])
            call.output<T>()[axis * count + i] = rest % dims[axis];
          require(index >= 0 && rest == 0, "the index {} is outside an array of shape {}", index, dims);
        }
      };
    });
  }
};

}  // namespace runnel
