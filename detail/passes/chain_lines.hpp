#pragma once

#include "../schedule/memory_plan.hpp"
#include "../schedule/schedule.hpp"

#include <span>
#include <vector>

namespace runnel::detail {

/// Replaces neighbouring steps that can run line by line with one, where a large value between them has no other use.
/// That value then has no place.
void chain_line_kernels(std::vector<BoundStep>& steps, std::span<const ValueId> fetches, Schedule& schedule);

}  // namespace runnel::detail
