#pragma once

#include "schedule_builder.hpp"

#include <span>

namespace runnel::detail {

/// Gives each accelerator its arena, and finds the segments of steps that it can record as a graph and replay.
void lay_out_accelerators(ScheduleBuilder& builder, std::span<const ValueId> results, bool is_nested);

}  // namespace runnel::detail
