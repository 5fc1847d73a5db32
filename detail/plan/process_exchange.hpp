#pragma once

// Collectives among processes. Each is two steps, a start and an end, so that the steps between them overlap it.

#include "draft.hpp"

namespace runnel::detail {

inline constexpr std::string_view collective_start_name = "_CollectiveStart";

/// Whether it is either step.
bool is_among_processes(const Operation& operation);

/// Starts each exchange where its node is, and ends it just before its result is read or another effect takes place.
void split_process_collectives(Program& program);

/// No thread works for an exchange, so each step that overlaps one moves it on.
void advance_exchanges_between_steps(Draft& draft);

}  // namespace runnel::detail
