#pragma once

#include <runnel/kernels/kernel_set.hpp>
#include <runnel/ops/collective.hpp>

namespace runnel {
namespace detail {
extern const KernelEntry collective_start;
Launch bind_collective_end(Binding& op);
}  // namespace detail

/// This kernel only waits for the exchange to end. The planner starts the exchange in an earlier step of its own.
template <std::derived_from<detail::CollectiveV2Op> Op>
struct Kernel<Op, Cpu> : detail::ServesEveryDevice, detail::HasStarter {
  static constexpr const detail::KernelEntry* starter = &detail::collective_start;
  static Launch bind(Binding& op) { return detail::bind_collective_end(op); }
};

}  // namespace runnel
