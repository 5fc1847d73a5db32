#include "rewriter.hpp"

#include <utility>

namespace runnel::detail {

bool Rewriter::apply(Program& program, FunctionRef<void(Rewriter&)> edit) {
  Rewriter rewriter(program);
  edit(rewriter);
  if (rewriter.has_moved_steps_) rewriter.commit();
  return rewriter.has_changed_;
}

Rewriter::Rewriter(Program& program)
    : program_(&program),
      first_added_(static_cast<StepId>(program.steps.size())),
      uses_(program),
      order_(program.steps.size()) {
  for (StepId id = 0; id < first_added_; ++id) link(id, none);
}

void Rewriter::commit() {
  const std::vector<StepId> order = steps();
  std::vector<Step> ordered;
  ordered.reserve(order.size());
  for (const StepId id : order) ordered.push_back(std::move(mutable_step(id)));
  program_->steps = std::move(ordered);
}

std::vector<StepId> Rewriter::steps() const {
  std::vector<StepId> ids;
  ids.reserve(order_.size());
  for (StepId id = first_; id != none; id = order_[id].next) ids.push_back(id);
  return ids;
}

std::vector<StepId> Rewriter::steps_backwards() const {
  std::vector<StepId> ids = steps();
  std::ranges::reverse(ids);
  return ids;
}

const Step* Rewriter::producer(ValueId value, std::string_view op) const {
  const StepId id = producer(value);
  return id != none && step(id).computes(op) ? &step(id) : nullptr;
}

StepId Rewriter::only_user(ValueId value) const {
  return uses_.count(value) == 1 ? uses_.of(value).front().step : none;
}

bool Rewriter::can_fuse(StepId first, StepId later) const {
  if (first == none || later == none) return false;
  const Step& a = step(first);
  const Step& b = step(later);
  return a.is_pure() && b.is<Step::Compute>() && a.guard == b.guard && a.device() == b.device();
}

ValueId Rewriter::emit(StepId id, const KernelEntry& kernel, std::vector<ValueId> inputs, Attributes attributes,
                       DType dtype) {
  const Step& beside = step(id);
  const StepId added = insert(id, {.operation = beside.operation->with(kernel, std::move(attributes), {dtype}),
                                   .inputs = std::move(inputs),
                                   .guard = beside.guard,
                                   .origin = beside.origin});
  infer(added);
  return step(added).first_output;
}

void Rewriter::set_inputs(StepId id, std::vector<ValueId> inputs) {
  Step changed = step(id);
  std::swap(changed.inputs, inputs);
  replace(id, std::move(changed));
  erase_unused(std::move(inputs));
}

void Rewriter::set_input(StepId id, int position, ValueId input) {
  std::vector<ValueId> inputs = step(id).inputs;
  inputs[position] = input;
  set_inputs(id, std::move(inputs));
}

void Rewriter::forward(StepId id, ValueId value) {
  const Step& old = step(id);
  replace_uses(old.first_output, value);
  if (old.pinned && producer(value) != none) pin(producer(value));
  erase(id);
  erase_unused(old.inputs);
}

StepId Rewriter::fuse(Fusion fusion) {
  const StepId last = fusion.members.back();
  Step fused{.operation = std::move(fusion.operation),
             .inputs = std::move(fusion.inputs),
             .first_output = fusion.first_output,
             .guard = step(last).guard,
             .origin = step(last).origin};
  for (const StepId id : fusion.members) {
    const Step& member = step(id);
    if (id != last && !can_fuse(id, last)) {
      fail(Code::internal, "{} cannot be fused into {}", member.operation->description(),
           step(last).operation->description());
    }
    fused.pinned = fused.pinned || member.pinned;
    if (id != fusion.lead) fused.operation.edit().absorb(*member.operation);
    if (id != last) erase(id);
  }
  replace(last, std::move(fused));
  return last;
}

void Rewriter::absorb(StepId id, const Step& other) { edit(id).absorb(*other.operation); }

void Rewriter::infer(StepId id) {
  const Step& inferred = step(id);
  for (Fact& output : inferred.outputs(facts())) output = unknown_fact(output.dtype);
  try {
    inferred.operation->infer(inferred.operands(facts()));
  } catch (const Error&) {
    inferred.rethrow();
  }
  // Passes take equal sizes for proven equal, so no two may be left at the same plain `unknown_dim`.
  for (Fact& output : inferred.outputs(facts())) {
    if (std::ranges::count(output.shape.dims(), unknown_dim) == 0) continue;
    Dims dims = output.shape.dims();
    for (Index& dim : dims) dim = dim == unknown_dim ? new_symbol() : dim;
    output.shape = std::move(dims);
  }
}

Index Rewriter::new_symbol() {
  if (!last_symbol_) {
    Index lowest = unknown_dim;
    for (const Fact& fact : facts()) {
      for (const Index dim : fact.shape.dims()) lowest = std::min(lowest, dim);
    }
    last_symbol_ = lowest;
  }
  return --*last_symbol_;
}

ValueId Rewriter::add_value(Fact fact) {
  uses_.add_value();
  return program_->add_value(std::move(fact));
}

StepId Rewriter::insert(StepId before, Step step) {
  const auto id = static_cast<StepId>(order_.size());
  add_outputs(step);
  uses_.add_step(id, added_.emplace_back(std::move(step)));
  order_.emplace_back();
  link(id, before);
  has_changed_ = has_moved_steps_ = true;
  return id;
}

void Rewriter::replace(StepId id, Step step) {
  add_outputs(step);
  Step& stored = mutable_step(id);
  uses_.remove_step(id, stored);
  stored = std::move(step);
  uses_.add_step(id, stored);
}

void Rewriter::erase(StepId id) {
  uses_.remove_step(id, step(id));
  unlink(id);
  order_[id].is_present = false;
}

void Rewriter::move(StepId id, StepId before) {
  unlink(id);
  link(id, before);
}

Operation& Rewriter::edit(StepId id) { return mutable_step(id).operation.edit(); }

void Rewriter::replace_uses(ValueId value, ValueId by) {
  if (value == by) return;
  for (const auto [id, operand] : uses_.of(value)) {
    if (id == none) {
      program_->fetches[operand] = by;
    } else {
      (operand == Use::guard ? mutable_step(id).guard : mutable_step(id).inputs[operand]) = by;
    }
    has_changed_ = true;
  }
  uses_.move_uses(value, by);
}

void Rewriter::set_interface(std::vector<Program::Input> feeds, std::vector<ValueId> fetches, std::size_t carried) {
  uses_.remove_fetches(program_->fetches);
  program_->feeds = std::move(feeds);
  program_->fetches = std::move(fetches);
  program_->carried = carried;
  uses_.add_fetches(program_->fetches);
  has_changed_ = true;
}

void Rewriter::rewrite_body(StepId loop, FunctionRef<void(Rewriter&)> edit) {
  if (apply(*step(loop).body(), edit)) has_changed_ = true;
}

void Rewriter::rewrite_bodies(FunctionRef<void(Rewriter&)> edit) {
  for (const StepId id : steps()) {
    if (step(id).is<Step::Loop>()) rewrite_body(id, edit);
  }
}

void Rewriter::rewrite_callees(FunctionRef<void(Rewriter&)> edit) {
  for (const std::unique_ptr<Program>& callee : program_->callees) {
    if (apply(*callee, edit)) has_changed_ = true;
  }
}

void Rewriter::rewrite_each_part(FunctionRef<void(Rewriter&)> edit) {
  edit(*this);
  const auto descend = [edit](Rewriter& inner) { inner.rewrite_each_part(edit); };
  rewrite_bodies(descend);
  rewrite_callees(descend);
}

Step& Rewriter::mutable_step(StepId id) {
  has_changed_ = true;
  return id < first_added_ ? program_->steps[id] : added_[id - first_added_];
}

void Rewriter::add_outputs(Step& step) {
  if (step.first_output != none) return;
  step.first_output = static_cast<ValueId>(facts().size());
  for (const DType dtype : step.operation->output_dtypes) add_value(unknown_fact(dtype));
}

void Rewriter::link(StepId id, StepId before) {
  StepId& behind = before != none ? order_[before].previous : last_;
  order_[id] = {behind, before};
  (behind != none ? order_[behind].next : first_) = id;
  behind = id;
}

void Rewriter::unlink(StepId id) {
  const Position& position = order_[id];
  (position.previous != none ? order_[position.previous].next : first_) = position.next;
  (position.next != none ? order_[position.next].previous : last_) = position.previous;
  has_changed_ = has_moved_steps_ = true;
}

/// Erases the pure steps that give these values, if nothing uses their outputs, and then those that only they needed.
void Rewriter::erase_unused(std::vector<ValueId> values) {
  while (!values.empty()) {
    const StepId id = producer(values.back());
    values.pop_back();
    if (id == none || step(id).pinned || !step(id).is_pure()) continue;
    const Step& source = step(id);
    bool is_used = false;
    for (ValueId output = source.first_output; output < source.end_output(); ++output) {
      is_used = is_used || uses_.count(output) > 0;
    }
    if (is_used) continue;
    values.insert(values.end(), source.inputs.begin(), source.inputs.end());
    erase(id);
  }
}

}  // namespace runnel::detail
