#pragma once

#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/collective.hpp>

namespace runnel {
namespace detail {
Launch bind_collective_end(Binding& op);
}  // namespace detail

/// It waits for the exchange, which the planner has started in a step of its own.
template <std::derived_from<detail::CollectiveV2Op> Op>
struct Kernel<Op, Cpu> : detail::ServesEveryDevice {
  static constexpr Launch (&bind)(Binding&) = detail::bind_collective_end;  // by which the planner knows it
};

}  // namespace runnel
