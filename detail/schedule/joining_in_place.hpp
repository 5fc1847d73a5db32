#pragma once

#include "schedule_builder.hpp"

#include <span>

namespace runnel::detail {

/// Has each step whose result only a concatenation reads write it where the concatenation would copy it. Any step can
/// do so if its part is contiguous. If the last axis is joined, its kernel must be one that `takes_output_pitch`.
void join_in_place(ScheduleBuilder& builder, std::span<const ValueId> results, const BindEnvironment& environment);

}  // namespace runnel::detail
