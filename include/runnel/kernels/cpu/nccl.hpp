#pragma once

#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/nccl.hpp>

namespace runnel {
namespace detail {
Launch bind_exchange(Binding& op);
}  // namespace detail

/// The exchange runs on the accelerators. This kernel only launches it from the host, for all the ranks at once.
template <std::derived_from<detail::NcclOp> Op>
struct Kernel<Op, Cpu> : detail::ServesEveryDevice {
  static Launch bind(Binding& op) { return detail::bind_exchange(op); }
};

}  // namespace runnel
