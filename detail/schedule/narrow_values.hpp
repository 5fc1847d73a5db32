#pragma once

#include "schedule_builder.hpp"

#include <span>

namespace runnel::detail {

/// Stores a float32 value as bfloat16 if the kernel that makes it and all that read it can have it so. Those are the
/// products that compute in bfloat16, so a value stays narrow from one such layer to the next.
void narrow_values(ScheduleBuilder& builder, std::span<const ValueId> results, const BindEnvironment& environment);

}  // namespace runnel::detail
