#pragma once

#include <runnel/detail/kernels/vector_loops.hpp>
#include <runnel/kernels/binding.hpp>

#include <cstddef>

namespace runnel::detail {

/// The kernel that applies a loop to all of input 0.
inline Launch bind_unary(Binding& op, UnaryLoop loop, float parameter = 0) {
  op.may_overwrite(0);
  const Index count = op.shape(0).size();
  op.count_operations(static_cast<double>(count));
  constexpr Cost cost{4 * Cost::of_moving_an_element};
  if (static_cast<double>(count) * cost.operations < Cost::worth_a_thread) {
    return [=](const Call& call) { loop({call.input(0), call.output(), count, parameter}); };
  }
  return [=, from_bytes = size_of(op.dtype(0)), to_bytes = size_of(op.output_dtype())](const Call& call) {
    call.parallel_for(count, cost, [&](Index first, Index last) {
      loop({call.input<std::byte>(0) + first * from_bytes, call.output<std::byte>() + first * to_bytes, last - first,
            parameter});
    });
  };
}

}  // namespace runnel::detail
