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

/// A run from its caller's side: its clock starts, and its trace begins, before it has a plan.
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

/// Waits at the session's gate if the plan writes to the session, or saves it. A restore may outdate the plan
/// meanwhile.
std::optional<StepGate::Pass> pass_gate(const Plan& plan, const RunControl& control);

/// The steps of one schedule on their way through an executor.
class Run {
 public:
  /// The frame's memory is the caller's to get from the scratchpad.
  Run(const Plan& plan, const Schedule& schedule, std::byte* memory, Scratchpad& pad, RunControl& control);

  Frame& frame() { return frame_; }
  /// Starts the frame, whose feeds and fetches are set, and has all the steps run.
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
  Occupancy::Hold state_claim_;
  RunContext context_;
  std::size_t steps_done_ = 0;

  // Only for steps that overlap.
  std::vector<std::atomic<int>> awaited_;  // for each step, how many others; or `has_run`
  std::mutex failure_mutex_;
  std::exception_ptr failure_;
};

/// Runs a plan on tensors, and returns new ones.
std::vector<Tensor> run_on_tensors(Plan& plan, FeedAt feeds, RunControl& control);
/// The same with a schedule that fits the feeds, and perhaps a scratchpad to use if it is free.
std::vector<Tensor> run_on_tensors(const Plan& plan, const Schedule& schedule, FeedAt feeds, RunControl& control,
                                   Scratchpad* preferred = nullptr);

}  // namespace runnel::detail
