#pragma once

#include <runnel/detail/devices/policy_access.hpp>
#include <runnel/detail/threads/fork_join_group.hpp>
#include <runnel/detail/threads/parallel_loop.hpp>
#include <runnel/devices/cpu.hpp>
#include <runnel/devices/pool.hpp>

#include <concepts>
#include <memory>

namespace runnel {

/// Divides the work inside an op among the calling thread and a pool, which must outlive its runs. A loop gets as many
/// threads as its cost is worth, so small ops stay on the caller. The results are those of `SingleThreadedCpu`, bit for
/// bit.
class ThreadPoolCpu {
 public:
  static constexpr bool only_waits = true;

  template <class P>
    requires(!std::same_as<std::remove_const_t<P>, ThreadPoolCpu>)
  explicit ThreadPoolCpu(P& pool, InstructionSet instructions = SingleThreadedCpu().instruction_set())
      : instructions_(detail::require_supported(instructions)),
        group_(std::make_shared<detail::ForkJoinGroup>(detail::PoolRef::to(pool))) {}

  InstructionSet instruction_set() const { return instructions_; }
  int thread_count() const { return group_->thread_count(); }
  void parallel_for(Index count, Cost cost, RangeBody body) const {
    detail::ParallelLoop::run(*group_, count, cost, body);
  }

 private:
  friend struct detail::PolicyAccess;

  const std::shared_ptr<detail::ForkJoinGroup>& fork_join_group() const { return group_; }

  InstructionSet instructions_;
  std::shared_ptr<detail::ForkJoinGroup> group_;
};

}  // namespace runnel
