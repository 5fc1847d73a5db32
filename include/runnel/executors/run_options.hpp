#pragma once

#include <runnel/executors/state.hpp>
#include <runnel/executors/workspace.hpp>
#include <runnel/graph/graph.hpp>
#include <runnel/trace/trace.hpp>

#include <chrono>
#include <stop_token>
#include <vector>

namespace runnel {

/// What a run tells of itself. Each run replaces all of it.
struct RunMetadata {
  /// An event for each time that a step ran, also if the run then failed. Empty at `TraceLevel::none`.
  std::vector<TraceEvent> step_stats{};
  /// After a success, and if asked for: the plan, as a graph for each device with a node for each step.
  std::vector<Graph> partition_graphs{};
};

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
};

}  // namespace runnel
