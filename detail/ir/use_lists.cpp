#include "use_lists.hpp"

namespace runnel::detail {

UseLists::UseLists(const Program& program) : values_(program.values.size()), first_link_of_step_(program.steps.size()) {
  links_.reserve(2 * program.steps.size());
  for (StepId id = 0; id < std::ssize(program.steps); ++id) add_step(id, program.steps[id]);
  add_fetches(program.fetches);
}

std::vector<Use> UseLists::of(ValueId value) const {
  std::vector<Use> uses;
  for (int link = values_[value].first_link; link != none; link = links_[link].next) uses.push_back(links_[link].use);
  return uses;
}

void UseLists::add_step(StepId id, const Step& step) {
  if (id == std::ssize(first_link_of_step_)) first_link_of_step_.emplace_back();
  first_link_of_step_[id] = static_cast<int>(links_.size());
  for (int i = 0; i < std::ssize(step.inputs); ++i) append(step.inputs[i], {id, i});
  if (step.guard != none) append(step.guard, {id, Use::guard});
  for (ValueId output = step.first_output; output < step.end_output(); ++output) values_[output].producer = id;
}

void UseLists::remove_step(StepId id, const Step& step) {
  int link = first_link_of_step_[id];
  for (const ValueId input : step.inputs) detach(link++, input);
  if (step.guard != none) detach(link, step.guard);
  for (ValueId output = step.first_output; output < step.end_output(); ++output) values_[output].producer = none;
}

void UseLists::add_fetches(std::span<const ValueId> fetches) {
  first_link_of_fetches_ = static_cast<int>(links_.size());
  for (int i = 0; i < std::ssize(fetches); ++i) append(fetches[i], {none, i});
}

void UseLists::remove_fetches(std::span<const ValueId> fetches) {
  int link = first_link_of_fetches_;
  for (const ValueId fetch : fetches) detach(link++, fetch);
}

void UseLists::move_uses(ValueId from, ValueId to) {
  while (values_[from].first_link != none) {
    const int link = values_[from].first_link;
    detach(link, from);
    attach(link, to);
  }
}

void UseLists::append(ValueId value, Use use) {
  links_.push_back({use});
  attach(static_cast<int>(links_.size()) - 1, value);
}

void UseLists::attach(int link, ValueId value) {
  Definition& definition = values_[value];
  links_[link].previous = none;
  links_[link].next = definition.first_link;
  if (definition.first_link != none) links_[definition.first_link].previous = link;
  definition.first_link = link;
  ++definition.count;
}

void UseLists::detach(int link, ValueId value) {
  const Link& gone = links_[link];
  (gone.previous != none ? links_[gone.previous].next : values_[value].first_link) = gone.next;
  if (gone.next != none) links_[gone.next].previous = gone.previous;
  --values_[value].count;
}

}  // namespace runnel::detail
