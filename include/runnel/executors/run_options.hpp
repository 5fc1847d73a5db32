#pragma once

#include <runnel/executors/state.hpp>
#include <runnel/executors/workspace.hpp>
#include <runnel/graph/graph.hpp>
#include <runnel/trace/trace.hpp>

#include <chrono>
#include <stop_token>
#include <string>
#include <vector>

namespace runnel {

class Accelerator;

/// Where one step of a run is computed.
struct Placement {
  std::string node;
  std::string op;
  std::string device;  ///< "GPU:0"
  /// Why it is not where it was asked to be, or not on the first device. Empty if it is.
  std::string reason;
};

struct RunMetadata;

namespace detail {
struct Reporter;
extern const Reporter reporter;
inline const Reporter& reporter_of(const RunMetadata& metadata);
}  // namespace detail

/// What a run tells of itself. Each run replaces all of it.
struct RunMetadata {
  /// An event for each time that a step ran, also if the run then failed. Empty at `TraceLevel::none`.
  std::vector<TraceEvent> step_stats{};
  /// After a success, and if asked for: the plan, as a graph for each device with a node for each step.
  std::vector<Graph> partition_graphs{};
  /// After a success, and if asked for: each step, those in loops too. A copy is a `_Send` and a `_Recv`.
  std::vector<Placement> placement{};

 private:
  friend const detail::Reporter& detail::reporter_of(const RunMetadata& metadata);

  /// Runs reach the code that fills this in only from here, so a program that makes none does not link it.
  const detail::Reporter* reporter_ = &detail::reporter;
};

inline const detail::Reporter& detail::reporter_of(const RunMetadata& metadata) { return *metadata.reporter_; }

/// How one run goes. What the pointers name must outlive it.
struct RunOptions {
  /// If positive, it replaces the session's. The run fails with DeadlineExceeded at the first step that is late.
  std::chrono::nanoseconds timeout{};
  /// Once a stop is requested, the run fails with Cancelled at its next step.
  std::stop_token stop_token{};

  State* state = nullptr;
  Workspace* workspace = nullptr;

  /// Treats subnormal numbers as zero, on every thread that works for the run, and then restores their modes.
  bool flush_denormals = false;
  /// Leaves the executor and the device's threads out.
  bool on_calling_thread = false;

  Trace* trace = nullptr;
  RunMetadata* metadata = nullptr;
  /// How much those two record. Without either, nothing is recorded.
  TraceLevel trace_level = TraceLevel::software;
  bool output_partition_graphs = false;
  bool output_placement = false;

  /// One of the session's devices, in whose memory the results are to be. Strings stay on the host.
  const Accelerator* results_on = nullptr;
};

}  // namespace runnel
