#pragma once

#include "../runtime/run_control.hpp"
#include "../schedule/frame.hpp"
#include "plan.hpp"

#include <runnel/executors/execution.hpp>

#include <atomic>
#include <exception>
#include <mutex>
#include <optional>
#include <vector>

namespace runnel::detail {

/// Spans a whole run as its caller sees it. The timeout and the trace start here, so they include the time for
/// planning.
class RunScope {
 public:
  /// Fails if the run is already cancelled.
  RunScope(const RunLimits& limits, const RunOptions& options, std::optional<Deadline> deadline = {});
  RunScope(const RunScope&) = delete;
  RunScope(RunScope&&) = delete;
  RunScope& operator=(const RunScope&) = delete;
  RunScope& operator=(RunScope&&) = delete;
  ~RunScope() = default;

  RunControl& control() { return control_; }

 private:
  RunControl control_;
  DeviceTurn turn_;
  std::shared_ptr<void> report_;
  std::optional<Activity> whole_;
};

/// Waits at the session's gate if the plan writes to the session or saves it, so that a save or a restore never
/// overlaps a write. A restore may make the plan out of date during the wait.
std::optional<StepGate::Pass> pass_gate(const Plan& plan, const RunControl& control);

/// One execution of a schedule. It keeps track of which steps the executor has run, and of the first failure.
class Run {
 public:
  /// `memory` is for the frame. The caller takes it from `pad`, and it must have the schedule's `frame_bytes`.
  Run(const Plan& plan, const Schedule& schedule, std::byte* memory, Scratchpad& pad, RunControl& control);

  Frame& frame() { return frame_; }
  /// Runs all the steps. The addresses of the feeds and the fetches must have been set in the frame.
  void execute();

 private:
  friend class runnel::Execution;

  static constexpr int has_run = -1;

  void run_and_wait(Execution& execution);
  void run_in_order();
  void run_next(std::size_t step);
  void run_and_release(std::size_t step, FunctionRef<void(std::size_t)> is_ready);

  const Plan* plan_;
  const Schedule* schedule_;
  RunControl* control_;
  Frame frame_;
  Occupancy::Hold state_hold_;
  RunContext context_;
  std::size_t steps_done_ = 0;

  // The members below are used only when steps may run side by side.
  /// For each step, the number of steps that it still waits for, or `has_run`.
  std::vector<std::atomic<int>> awaited_;
  std::mutex failure_mutex_;
  std::exception_ptr failure_;
};

/// Runs a plan on tensors, and returns new ones.
std::vector<Tensor> run_on_tensors(Plan& plan, FeedAt feeds, RunControl& control);
/// Is offered a result, by its position, that would otherwise be copied to a new tensor. Returns whether it has copied
/// the result itself. It may write to the feeds, since nothing reads them afterwards.
using TakeResult = std::optional<FunctionRef<bool(std::size_t, const Tensor&)>>;

/// Runs a plan with a schedule that is known to fit the feeds. It uses the `preferred` scratchpad if that is free.
/// There is no tensor for a result that `take` has taken.
std::vector<Tensor> run_on_tensors(const Plan& plan, const Schedule& schedule, FeedAt feeds, RunControl& control,
                                   Scratchpad* preferred = nullptr, TakeResult take = {});

}  // namespace runnel::detail
