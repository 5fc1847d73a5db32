#include "control_passes.hpp"
#include "passes.hpp"

#include <algorithm>

namespace runnel::detail {
namespace {

/// The values of a loop's body that its condition, its effects and its exits need, in this trip or a later one.
std::vector<bool> needed_in_loop(const Program& body) {
  std::vector<const Step*> producer(body.values.size());
  std::vector<ValueId> next_of(body.values.size(), none);
  for (std::size_t i = 0; i < body.carried; ++i) next_of[body.feeds[i].value] = body.next_values()[i];

  std::vector<ValueId> pending(body.exits().begin(), body.exits().end());
  pending.push_back(body.goes_on());
  const auto need_inputs = [&](const Step& step) {
    pending.insert(pending.end(), step.inputs.begin(), step.inputs.end());
    pending.push_back(step.guard);
    std::fill_n(producer.begin() + step.first_output, step.output_count(), nullptr);  // once is enough
  };
  for (const Step& step : body.steps) {
    std::fill_n(producer.begin() + step.first_output, step.output_count(), &step);
    if (step.pinned) need_inputs(step);
  }
  std::vector<bool> needed(body.values.size());
  while (!pending.empty()) {
    const ValueId value = pending.back();
    pending.pop_back();
    if (value == none || needed[value]) continue;
    needed[value] = true;
    pending.push_back(next_of[value]);
    if (producer[value] != nullptr) need_inputs(*producer[value]);
  }
  return needed;
}

}  // namespace

void prune_loop(Step& loop, std::span<Fact> outputs, const std::vector<bool>& needed_outside) {
  Program& body = *loop.body;
  for (int i = 0; i < loop.output_count(); ++i) {
    if (needed_outside[loop.first_output + i]) continue;
    // Outputs are numbered in a row, so this one stays, as a flag.
    body.fetches[body.fetches.size() - outputs.size() + i] = body.stops();
    outputs[i] = {loop.operation.output_dtypes[i] = DType::boolean};
  }

  const std::vector<bool> needed = needed_in_loop(body);
  std::vector<ValueId> inputs;
  std::vector<Program::Input> feeds;
  std::vector<ValueId> fetches{body.goes_on(), body.stops()};
  for (std::size_t i = 0; i < body.feeds.size(); ++i) {
    if (!needed[body.feeds[i].value]) continue;
    inputs.push_back(loop.inputs[i]);
    feeds.push_back(body.feeds[i]);
    if (i < body.carried) fetches.push_back(body.next_values()[i]);
  }
  const std::size_t carried = fetches.size() - 2;
  fetches.insert(fetches.end(), body.exits().begin(), body.exits().end());
  loop.inputs = std::move(inputs);
  body.feeds = std::move(feeds);
  body.fetches = std::move(fetches);
  body.carried = carried;
  prune(body);
}

void prune(Program& program) {
  for (const std::unique_ptr<Program>& callee : program.callees) prune(*callee);
  program.keep_steps(program.live_steps(program.values, [&](StepId id, const std::vector<bool>& needed) {
    Step& step = program.steps[id];
    if (step.body) step.control->prune_loop(step, step.outputs(program.values), needed);
  }));
  const std::vector<int> uses = program.count_uses();
  for (std::size_t value = 0; value < uses.size(); ++value) {
    Fact& fact = program.values[value];
    if (uses[value] == 0 && fact.is_constant) fact = {fact.dtype};
  }
}

}  // namespace runnel::detail
