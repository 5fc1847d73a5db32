#pragma once

#include "../runtime/run_control.hpp"
#include "schedule_builder.hpp"

#include <runnel/detail/devices/process_group.hpp>

namespace runnel::detail {

/// A collective among processes has no thread of its own to make progress. So this has each step between its start and
/// its end advance it.
inline void advance_exchanges_between_steps(ScheduleBuilder& builder) {
  bool is_under_way = false;
  for (BoundStep& bound : builder.steps) {
    const Operation& operation = *bound.step->operation;
    if (operation.starts_exchange() || operation.ends_exchange()) {
      is_under_way = operation.starts_exchange();
    } else if (is_under_way && !bound.needs.only_queues) {
      bound.launch = [inner = std::move(bound.launch)](const Call& call) {
        inner(call);
        if (ProcessGroup* const group = internals(call).context().control->limits.processes) group->advance();
      };
    }
  }
}

}  // namespace runnel::detail
