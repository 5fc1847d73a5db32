#pragma once

// The last stage of scheduling, which turns bound steps into those that a frame runs.

#include "schedule_builder.hpp"

namespace runnel::detail {

class Partitioner;

struct LayoutOptions {
  bool is_nested = false;
  bool overlaps_steps = false;
  Partitioner* partitioner = nullptr;  // null if all runs on one CPU
};

/// Completes the builder's schedule: lays out its arenas, in which `results` last to the end, and makes its steps
/// ready.
void lay_out(ScheduleBuilder& builder, std::span<const ValueId> results, LayoutOptions layout);

}  // namespace runnel::detail
