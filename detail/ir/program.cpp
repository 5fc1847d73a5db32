#include "program.hpp"

#include <map>

namespace runnel::detail {

std::vector<Fact> Program::starting_facts(std::span<const Fact> arguments) const {
  std::vector<Fact> facts;
  facts.reserve(values.size());
  for (const Fact& fact : values) fact.is_constant ? facts.push_back(fact) : facts.push_back({fact.dtype});
  for (std::size_t i = 0; i < arguments.size(); ++i) facts[feeds[i].value] = arguments[i];
  return facts;
}

void Program::for_each_part(FunctionRef<void(const Program&)> visit) const {
  visit(*this);
  for (const std::unique_ptr<Program>& callee : callees) callee->for_each_part(visit);
  for (const Step& step : steps) {
    if (const Program* body = step.body()) body->for_each_part(visit);
  }
}

void Program::drop_unused_values() {
  std::vector<Fact> old = std::exchange(values, {});
  std::vector<ValueId> new_number(old.size(), none);
  const auto renumber = [&](ValueId& value) {
    if (value == none) return;
    if (new_number[value] == none) new_number[value] = add_value(std::move(old[value]));
    value = new_number[value];
  };
  for (Input& feed : feeds) renumber(feed.value);
  for (Step& step : steps) {
    for (ValueId& input : step.inputs) renumber(input);
    renumber(step.guard);
    // No earlier step reads an output, so the outputs stay consecutive.
    const ValueId first_output = std::exchange(step.first_output, static_cast<ValueId>(values.size()));
    for (int i = 0; i < step.output_count(); ++i) new_number[first_output + i] = add_value(old[first_output + i]);
    if (Program* body = step.body()) body->drop_unused_values();
  }
  for (ValueId& fetch : fetches) renumber(fetch);
}

Program Program::clone() const {
  const auto shallow = [](const Program& part) {
    return Program{part.values,  part.steps, part.feeds,     part.fetches, part.is_loop_body,
                   part.carried, {},         part.variables, part.passes};
  };
  Program copy = shallow(*this);
  std::map<const Program*, const Program*> copy_of_callee;
  std::vector<Program*> pending{&copy};
  for (const std::unique_ptr<Program>& callee : callees) {
    copy.callees.push_back(std::make_unique<Program>(shallow(*callee)));
    copy_of_callee[callee.get()] = pending.emplace_back(copy.callees.back().get());
  }
  while (!pending.empty()) {
    Program& part = *pending.back();
    pending.pop_back();
    for (Step& step : part.steps) {
      if (step.is<Step::Recursion>()) step.kind = Step::Recursion{copy_of_callee.at(step.callee())};
      if (!step.is<Step::Loop>()) continue;
      step.kind = Step::Loop{std::make_shared<Program>(shallow(*step.body()))};
      pending.push_back(step.body());
    }
  }
  return copy;
}

}  // namespace runnel::detail
