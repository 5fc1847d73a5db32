#include "program.hpp"

namespace runnel::detail {

std::vector<Fact> Program::starting_facts(std::span<const Fact> arguments) const {
  std::vector<Fact> facts;
  facts.reserve(values.size());
  for (const Fact& fact : values) facts.push_back(fact.is_constant ? fact : Fact{fact.dtype});
  for (std::size_t i = 0; i < arguments.size(); ++i) facts[feeds[i].value] = arguments[i];
  return facts;
}

std::vector<int> Program::count_uses() const {
  std::vector<int> uses(values.size());
  for (const Step& step : steps) {
    for (const ValueId input : step.inputs) ++uses[input];
    if (step.guard != none) ++uses[step.guard];
  }
  for (const ValueId fetch : fetches) ++uses[fetch];
  return uses;
}

std::vector<bool> Program::live_steps(std::span<Fact> facts) const {
  return live_steps(facts, [](StepId /*id*/, const std::vector<bool>& /*needed*/) {});
}

std::vector<bool> Program::live_steps(std::span<Fact> facts,
                                      FunctionRef<void(StepId, const std::vector<bool>&)> narrow) const {
  std::vector<bool> needed(values.size());
  for (const ValueId fetch : fetches) needed[fetch] = true;
  std::vector<bool> live(steps.size());
  for (std::size_t id = steps.size(); id-- > 0;) {
    const Step& step = steps[id];
    bool wanted = step.pinned;
    for (ValueId output = step.first_output; output < step.end_output(); ++output) wanted = wanted || needed[output];
    if (!wanted || step.is_folded(facts) || is_flag(facts, step.guard, false)) continue;
    live[id] = true;
    narrow(static_cast<StepId>(id), needed);
    for (const ValueId input : step.inputs) needed[input] = true;
    if (step.guard != none) needed[step.guard] = true;
  }
  return live;
}

void Program::keep_steps(const std::vector<bool>& kept) {
  std::erase_if(steps, [&](const Step& step) { return !kept[&step - steps.data()]; });
}

void Program::inside_out(FunctionRef<void(Program&)> pass) {
  for (const Step& step : steps) {
    if (step.body) step.body->inside_out(pass);
  }
  pass(*this);
}

void Program::each_part(FunctionRef<void(Program&)> pass) {
  for (const std::unique_ptr<Program>& callee : callees) callee->inside_out(pass);
  inside_out(pass);
}

}  // namespace runnel::detail
