#pragma once

#include "../devices/device_context.hpp"
#include "../trace/recorder.hpp"

#include <runnel/devices/pool.hpp>
#include <runnel/devices/process_group.hpp>
#include <runnel/executors/run_options.hpp>
#include <runnel/kernels/launch.hpp>

#include <atomic>
#include <cstddef>
#include <limits>
#include <optional>
#include <stop_token>
#include <thread>

namespace runnel::detail {

/// What a session imposes on all its runs.
struct RunLimits {
  Allowance allowance{};
  std::chrono::nanoseconds timeout{};
  std::atomic<bool> is_closed = false;
  std::span<DeviceContext* const> accelerators{};  // on which they take turns
  ProcessGroup* processes = nullptr;
  // For input pipelines, which go on between runs.
  std::optional<PoolRef> pool{};
  std::stop_source closing{};
};

/// When a run must end. Without a timeout, it never looks at the clock.
class Deadline {
 public:
  /// The time starts now.
  Deadline(const RunLimits& limits, const RunOptions& options)
      : timeout_(options.timeout.count() > 0 ? options.timeout : limits.timeout),
        start_(is_set() ? Clock::now() : Clock::time_point()) {}

  bool is_set() const { return timeout_.count() > 0; }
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
  /// A run on made-up inputs that only warms the caches, and so must have no effect.
  bool is_rehearsal = false;
  Trace* trace = nullptr;
  std::thread::id caller{};
  /// Of overlapping steps, the first that has failed.
  std::atomic<std::size_t> failed_step = no_step;

  /// Whether its steps need nothing around them but `check_cancelled`.
  bool is_plain() const { return !deadline.is_set() && trace == nullptr && !is_rehearsal; }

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

/// What an accelerator's stream is told that its work is for.
inline const TraceLabel* traced_step(const Call& call) {
  const RunContext& context = call.context();
  return context.control->options.trace_level >= TraceLevel::hardware ? context.step_label : nullptr;
}

}  // namespace runnel::detail
