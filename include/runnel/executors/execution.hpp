#pragma once

#include <runnel/core/function_ref.hpp>

#include <cstddef>
#include <span>
#include <string_view>

namespace runnel {
namespace detail {
class Run;
}  // namespace detail

/// One run in progress, as an executor sees it: numbered steps, ready to go.
class Execution {
 public:
  std::size_t step_count() const;
  /// The node whose result the step gives; for fused nodes, the first.
  std::string_view node_name(std::size_t step) const;

  /// Runs all the steps, on this thread.
  void run_in_order();
  /// Runs one, which must be the next in order, after the one before it has ended.
  void run_step(std::size_t step);

  // The rest is for an executor with `overlaps_steps`, whose runs keep apart the memory of independent steps.

  /// Whether each step waits for the one before it. It is so unless overlapping would save time.
  bool is_one_chain() const;
  /// The steps that wait for no other.
  std::span<const std::size_t> first_steps() const;
  /// Whether handing it to another thread would take longer than running it.
  bool is_cheap(std::size_t step) const;
  /// Runs a step that is ready, on any thread, and tells `is_ready` of each step that waited only for this one. If it
  /// fails, the steps with higher numbers are skipped from then on, and the run throws when the executor returns.
  void run_and_release(std::size_t step, FunctionRef<void(std::size_t)> is_ready);

 private:
  friend class detail::Run;

  explicit Execution(detail::Run& run) : run_(&run) {}

  detail::Run* run_;
};

/// An executor only says when and where each step runs; the device runs it. It returns when all have run. If they may
/// run side by side, it declares `static constexpr bool overlaps_steps = true`. If it has
/// `cooperate_with(device)`, a new session calls that with each of its devices that it takes.
template <class Executor>
concept ExecutorPolicy = requires(const Executor& executor, Execution& execution) { executor.execute(execution); };

}  // namespace runnel
