#pragma once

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
      : instructions_(SingleThreadedCpu(instructions).instruction_set()),
        team_(detail::make_team(detail::PoolRef::to(pool))) {}

  InstructionSet instruction_set() const { return instructions_; }
  int thread_count() const;
  void parallel_for(Index count, Cost cost, RangeBody body) const;

  /// For Runnel's own use.
  detail::PoolRef borrowed_pool() const;

 private:
  friend class ParallelExecutor;

  InstructionSet instructions_;
  std::shared_ptr<detail::Team> team_;
};

}  // namespace runnel
