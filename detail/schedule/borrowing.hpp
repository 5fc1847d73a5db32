#pragma once

#include "schedule_builder.hpp"

#include <span>

namespace runnel::detail {

/// Has the reads of large variables borrow their values instead of copying them, wherever the schedule is done with a
/// value before it writes the variable. It is for steps that run in order, on one CPU.
void borrow_variables(ScheduleBuilder& builder, std::span<const ValueId> results);

}  // namespace runnel::detail
