#pragma once

#include <runnel/detail/devices/policy_access.hpp>
#include <runnel/detail/executors/ready_steps.hpp>
#include <runnel/detail/threads/fork_join_group.hpp>
#include <runnel/devices/pool.hpp>
#include <runnel/devices/thread_pool_cpu.hpp>
#include <runnel/executors/execution.hpp>

#include <concepts>
#include <memory>

namespace runnel {

/// Runs independent steps side by side, on the calling thread and a pool, which must outlive its runs. A chain of steps
/// stays on one thread, and a cheap step is never queued. Results, and the error of a run that fails, are those of
/// `InlineExecutor`.
class ParallelExecutor {
 public:
  static constexpr bool overlaps_steps = true;

  template <class P>
    requires(!std::same_as<std::remove_const_t<P>, ParallelExecutor>)
  explicit ParallelExecutor(P& pool) : group_(std::make_shared<detail::ForkJoinGroup>(detail::PoolRef::to(pool))) {}

  int thread_count() const { return group_->thread_count(); }

  void execute(Execution& execution) const {
    if (execution.is_one_chain() || !group_->has_workers()) return execution.run_in_order();
    detail::ReadySteps(execution, *group_).run();
  }

  /// If the device is on the same pool, the two share their threads from now on, so that a thread which waits for a
  /// step helps with that step's loops.
  void cooperate_with(const ThreadPoolCpu& device) {
    const std::shared_ptr<detail::ForkJoinGroup>& theirs = detail::PolicyAccess::fork_join_group(device);
    if (theirs->pool().pool == group_->pool().pool) group_ = theirs;
  }

 private:
  std::shared_ptr<detail::ForkJoinGroup> group_;
};

}  // namespace runnel
