#pragma once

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
  explicit ParallelExecutor(P& pool) : team_(detail::make_team(detail::PoolRef::to(pool))) {}

  int thread_count() const;
  void execute(Execution& execution) const;

  /// A session calls this. On one pool the two share their threads, so that one which waits for a step helps with it.
  void cooperate_with(const ThreadPoolCpu& device);

 private:
  std::shared_ptr<detail::Team> team_;
};

}  // namespace runnel
