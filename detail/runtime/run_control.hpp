#pragma once

#include <runnel/detail/threads/home_process.hpp>
#include "../devices/device_context.hpp"
#include "../threads/step_gate.hpp"
#include "../trace/recorder.hpp"
#include "handle_holders.hpp"

#include <runnel/detail/devices/process_group.hpp>
#include <runnel/devices/pool.hpp>
#include <runnel/executors/request.hpp>
#include <runnel/executors/run_options.hpp>
#include <runnel/kernels/launch.hpp>

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <limits>
#include <optional>
#include <stop_token>
#include <thread>

namespace runnel::detail {

/// What a session imposes on all its runs.
struct RunLimits {
  RunLimits() = default;
  RunLimits(const RunLimits&) = delete;
  RunLimits(RunLimits&&) = delete;
  RunLimits& operator=(const RunLimits&) = delete;
  RunLimits& operator=(RunLimits&&) = delete;
  /// Every plan of a session holds the limits, so they are destroyed only when the session and all its plans are gone.
  ~RunLimits() {
    if (holders && owns_holders) holders->release_all();
  }

  MemoryBudget budget{};
  std::chrono::nanoseconds timeout{};
  std::function<void(const FileUse&)> check_file{};
  std::atomic<bool> is_closed = false;
  std::span<DeviceContext* const> accelerators{};  // runs take turns on these
  ProcessGroup* processes = nullptr;
  mutable StepGate gate{};
  std::shared_ptr<HandleHolders> holders{};
  bool owns_holders = true;  // false for the plan of a dataset's function
  // These three are for input pipelines, which keep working between runs.
  std::optional<PoolRef> pool{};
  HomeProcess home_of_pool{};
  std::stop_source closing{};
};

/// When a run must end. Without a timeout, it never looks at the clock.
class Deadline {
 public:
  /// Starts the clock. A timeout in the run's options overrides the session's.
  Deadline(const RunLimits& limits, const RunOptions& options)
      : timeout_(options.timeout.count() > 0 ? options.timeout : limits.timeout),
        start_(is_set() ? Clock::now() : Clock::time_point()) {}

  /// Returns this deadline, put off if need be so that at least `least` is left from now.
  Deadline extended_to(std::chrono::nanoseconds least) const {
    Deadline later = *this;
    if (is_set()) later.start_ = std::max(start_, Clock::now() - (timeout_ - least));
    return later;
  }

  bool is_set() const { return timeout_.count() > 0; }
  std::chrono::nanoseconds time_left() const {
    return is_set() ? timeout_ - (Clock::now() - start_) : std::chrono::nanoseconds::max();
  }
  void check() const {
    if (!is_set() || Clock::now() - start_ < timeout_) return;
    fail(Code::deadline_exceeded, "the run has passed its timeout of {} ms",
         static_cast<double>(timeout_.count()) / 1e6);
  }

 private:
  std::chrono::nanoseconds timeout_;
  Clock::time_point start_;
};

/// What can stop a run, and what watches it. All its threads share it.
struct RunControl {
  static constexpr std::size_t no_step = std::numeric_limits<std::size_t>::max();

  const RunLimits& limits;
  const RunOptions& options;
  Deadline deadline{limits, options};
  /// Whether this is a warm-up run on made-up inputs, which must have no effect.
  bool is_warm_up = false;

  Trace* trace = nullptr;
  std::thread::id caller{};
  /// When steps overlap, the earliest step in the schedule that has failed so far.
  std::atomic<std::size_t> failed_step = no_step;

  /// Returns the control for folding constants while this run is planned. Folding gets some time even after the
  /// timeout, or a model whose planning takes longer than its timeout could never be planned, and no later run would
  /// succeed either.
  RunControl for_folding() const { return {limits, options, deadline.extended_to(std::chrono::milliseconds(100))}; }

  /// Whether the run can take the fast path, on which `check_cancelled` is all that is done between steps.
  bool is_plain() const { return !deadline.is_set() && trace == nullptr && !is_warm_up; }

  [[gnu::always_inline]] void check_cancelled() const {
    if (limits.is_closed.load(std::memory_order_relaxed) || options.stop_token.stop_requested()) fail_as_cancelled();
  }

  [[noreturn, gnu::cold]] void fail_as_cancelled() const {
    fail(Code::cancelled, limits.is_closed ? "the session has been closed" : "the run was asked to stop");
  }

  void check() const {
    check_cancelled();
    deadline.check();
  }
};

/// Returns the label under which an accelerator's stream traces this call's work, or null if hardware is not traced.
inline const TraceLabel* traced_step(const Call& call) {
  const RunContext& context = internals(call).context();
  return context.control->options.trace_level >= TraceLevel::hardware ? context.step_label : nullptr;
}

}  // namespace runnel::detail
