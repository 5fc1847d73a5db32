#pragma once

#include <runnel/kernels/cpu/binary.hpp>
#include <runnel/kernels/cpu/unary.hpp>
#include <runnel/ops/special_functions.hpp>

#include <array>

namespace runnel {

template <>
struct Kernel<ops::Betainc, Cpu> {
  template <DTypeSet types = ops::Betainc::types>
  static Launch bind(Binding& op) {
    const auto step = [&](int input) -> Index { return op.shape(input).rank() > 0 ? 1 : 0; };
    return op.dispatch<types>([&]<class T>() {
      return [size = op.output_shape().size(), steps = std::array{step(0), step(1), step(2)}](const Call& call) {
        constexpr Cost cost{2000};  // of a continued fraction
        call.parallel_for(size, cost, [&](Index first, Index last) {
          for (Index i = first; i < last; ++i) {
            const auto at = [&](int input) { return call.input<T>(input)[i * steps[input]]; };
            call.output<T>()[i] = static_cast<T>(detail::incomplete_beta(at(0), at(1), at(2)));
          }
        });
      };
    });
  }
};

}  // namespace runnel
