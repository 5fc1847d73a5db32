#pragma once

#include "../runtime/run_control.hpp"
#include "schedule_builder.hpp"

#include <runnel/detail/devices/process_group.hpp>

namespace runnel::detail {

/// No thread works for an exchange among processes, so each step that runs between its start and its end moves it on.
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
