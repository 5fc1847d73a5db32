#pragma once

#include "../schedule/schedule_builder.hpp"

#include <span>

namespace runnel::detail {

/// Where only an optimiser's op reads a product, which is the gradient of a dense layer's weights, the two become one
/// step. The gradient is then never stored, and the variables come from memory while the product is computed.
void fuse_updates(ScheduleBuilder& builder, std::span<const ValueId> results, const BindEnvironment& environment);

}  // namespace runnel::detail
