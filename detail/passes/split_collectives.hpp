#pragma once

// Collectives among processes. Each is two steps, a start and an end, so that the steps between them overlap it.

#include "../schedule/schedule_builder.hpp"

namespace runnel::detail {

inline constexpr std::string_view collective_start_name = "_CollectiveStart";

/// Whether it is either step.
bool is_among_processes(const Operation& operation);

}  // namespace runnel::detail
