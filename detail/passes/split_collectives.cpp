#include "split_collectives.hpp"

#include "../runtime/run_control.hpp"
#include "optional_passes.hpp"

#include <runnel/detail/devices/process_group.hpp>

#include <algorithm>
#include <iterator>
#include <set>

namespace runnel::detail {
namespace {

bool starts_exchange(const Operation& operation) { return operation.definition().name == collective_start_name; }
bool ends_exchange(const Operation& operation) { return operation.kernel->starter != nullptr; }

/// The node's own step becomes the end, with the ticket as its last input.
Step start_of(Step& end, Program& program) {
  end.operation.attributes.set("_collective", std::string(end.operation.definition().name));
  Step start = end;
  start.operation.kernel = end.operation.kernel->starter;
  start.operation.output_dtypes = {DType::variant};
  start.first_output = program.add_value(unknown_fact(DType::variant));
  end.inputs.push_back(start.first_output);
  return start;
}

void split_process_collectives(Program& program) {
  if (std::ranges::none_of(program.steps, ends_exchange, &Step::operation)) return;
  std::vector<Step> ordered;
  std::vector<Step> ends;
  std::set<ValueId> awaited;
  // All of them, so that they end in the order in which they began.
  const auto catch_up = [&] {
    std::ranges::move(ends, std::back_inserter(ordered));
    ends.clear();
    awaited.clear();
  };
  for (Step& step : program.steps) {
    const bool is_collective = ends_exchange(step.operation);
    const bool reads_one = std::ranges::any_of(step.inputs, [&](ValueId input) { return awaited.contains(input); });
    if (reads_one || (!is_collective && access_of(step) == Access::writes)) catch_up();
    if (is_collective) {
      ordered.push_back(start_of(step, program));
      awaited.insert(step.first_output);
    }
    (is_collective ? ends : ordered).push_back(std::move(step));
  }
  catch_up();
  program.steps = std::move(ordered);
}

void advance_exchanges_between_steps(ScheduleBuilder& builder) {
  bool is_under_way = false;
  for (BoundStep& bound : builder.steps) {
    if (is_among_processes(bound.step->operation)) {
      is_under_way = starts_exchange(bound.step->operation);
    } else if (is_under_way && !bound.needs.only_queues) {
      bound.launch = [inner = std::move(bound.launch)](const Call& call) {
        inner(call);
        if (ProcessGroup* const group = call.context().control->limits.processes) group->advance();
      };
    }
  }
}

}  // namespace

bool is_among_processes(const Operation& operation) { return starts_exchange(operation) || ends_exchange(operation); }

const ProcessPasses process_passes{&split_process_collectives, &advance_exchanges_between_steps};

}  // namespace runnel::detail
