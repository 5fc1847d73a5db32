#include "backpropagation.hpp"

#include "control_flow.hpp"
#include "custom_gradients.hpp"
#include "gradient_sums.hpp"
#include "inputs.hpp"
#include "transport.hpp"

#include <runnel/builder/array.hpp>
#include <runnel/builder/math.hpp>

#include <algorithm>
#include <ranges>

namespace runnel::detail {
namespace {

bool carries_gradient(Blueprint& blueprint, SlotId slot) {
  return (dtypes::inexact | dtypes::handles).contains(blueprint.content(slot).dtype);
}

/// The slots that this one follows from, in one step.
Slots slot_sources(Blueprint& blueprint, SlotId slot) {
  if (blueprint.slots[slot].op == none) {
    const Block& body = blueprint.blocks[blueprint.block_of(slot)];
    if (body.owner == none) return {};  // the gradient is taken within this trip
    return {blueprint.ops[body.owner].inputs[blueprint.port_of(slot)], body.results[blueprint.port_of(slot)]};
  }
  const BuiltOp& op = blueprint.ops[blueprint.slots[slot].op];
  if (op.custom_gradient) return custom_gradient_targets(blueprint, op);
  if (op.role() == Role::identity) return {op.inputs[blueprint.port_of(slot)]};
  if (op.role() == Role::loop) return {blueprint.blocks[op.blocks[1]].parameters[blueprint.port_of(slot)]};
  if (op.role() == Role::conditional) {
    Slots results;
    for (const BlockId branch : op.blocks) results.push_back(blueprint.blocks[branch].results[blueprint.port_of(slot)]);
    return results;
  }
  const auto rule = blueprint.gradient_rules.find(op.type);
  return rule != blueprint.gradient_rules.end() && rule->second == nullptr ? Slots() : op.inputs;
}

/// A gradient takes on the shape of what it is passed to. For a branch, that holds only in the branch.
Value with_own_shape(const Value& gradient) {
  return gradient.shape().is_complete() ? gradient : apply_op("Snapshot", {gradient});
}

}  // namespace

std::set<SlotId> active_slots(Blueprint& blueprint, const Slots& ys, const Slots& xs) {
  std::map<SlotId, Slots> readers;
  Slots pending;
  for (const SlotId y : ys) {
    if (readers.try_emplace(y).second) pending.push_back(y);
  }
  while (!pending.empty()) {
    const SlotId slot = pending.back();
    pending.pop_back();
    for (const SlotId source : slot_sources(blueprint, slot)) {
      if (!carries_gradient(blueprint, source)) continue;
      if (!readers.contains(source)) pending.push_back(source);
      readers[source].push_back(slot);
    }
  }
  std::set<SlotId> active;
  for (pending = xs; !pending.empty();) {
    const auto found = readers.find(pending.back());
    pending.pop_back();
    if (found != readers.end() && active.insert(found->first).second) {
      std::ranges::copy(found->second, std::back_inserter(pending));
    }
  }
  return active;
}

void Backpropagation::add(SlotId slot, const Value& gradient) {
  if (!is_active(slot)) return;
  const Value part = blueprint_->value(tensor_slot(*blueprint_, gradient));
  const Fact original = blueprint_->content(slot);
  if (dtypes::complexes.contains(original.dtype)) {
    fail(Code::unimplemented, "gradients of complex numbers are not implemented");
  }
  Fact& fact = blueprint_->fact(blueprint_->slot_of(part));
  require(fact.dtype == original.dtype && compatible(fact.shape, original.shape),
          "{} is {} {}, so its gradient cannot be {} {}", quote(blueprint_->tensor_name(slot)), original.dtype,
          original.shape, fact.dtype, fact.shape);
  fact.shape = merge_shapes(original.shape, fact.shape);
  parts_[slot].push_back(part);
  totals_.erase(slot);
}

std::vector<Value> Backpropagation::parts(SlotId slot) const {
  return parts_.contains(slot) ? parts_.at(slot) : std::vector<Value>();
}

Value Backpropagation::total(SlotId slot) {
  if (!parts_.contains(slot)) return {};
  if (!totals_.contains(slot)) totals_.emplace(slot, sum_of_gradients(parts_.at(slot)));
  return totals_.at(slot);
}

Value Backpropagation::total_or_zeros(SlotId slot) {
  return parts_.contains(slot) ? total(slot) : zeros_like(blueprint_->value(slot));
}

Slots Backpropagation::slots_outside(BlockId block) const {
  Slots outside;
  for (const auto& entry : parts_) {
    if (blueprint_->block_of(entry.first) != block) outside.push_back(entry.first);
  }
  return outside;
}

/// Each op comes before those that it reads. An earlier gradient may have given a loop inputs that are newer than it,
/// so the order in which they were made will not do.
std::vector<OpId> Backpropagation::backward_order(BlockId block) const {
  std::vector<OpId> order;
  std::set<OpId> seen;
  std::vector<std::pair<OpId, bool>> pending;  // with whether its sources are done
  const auto visit = [&](SlotId slot) {
    const OpId op = blueprint_->slots[slot].op;
    const bool is_inside = block == none || blueprint_->block_of(slot) == block;
    if (is_active(slot) && op != none && is_inside) pending.emplace_back(op, false);
  };
  for (const auto& entry : parts_) visit(entry.first);
  while (!pending.empty()) {
    const auto [op, is_ready] = pending.back();
    pending.pop_back();
    if (is_ready) {
      order.push_back(op);
    } else if (seen.insert(op).second) {
      pending.emplace_back(op, true);
      std::ranges::for_each(blueprint_->operands(op), visit);
    }
  }
  std::ranges::reverse(order);
  return order;
}

void Backpropagation::run(BlockId block) {
  for (const OpId id : backward_order(block)) {
    const BuiltOp& op = blueprint_->ops[id];
    const auto has_gradient = [this](SlotId slot) { return parts_.contains(slot); };
    if (std::ranges::none_of(op.outputs, has_gradient)) continue;
    if (std::ranges::none_of(blueprint_->operands(id), [this](SlotId slot) { return is_active(slot); })) continue;
    const BuildScope scope(blueprint_->shared_from_this());
    if (!op.device.empty()) blueprint_->context().device = op.device;
    try {
      through(id);
    } catch (...) {
      const bool has_line = op.where.line() != 0 && !op.is_loaded;
      rethrow_in("the gradient of " + describe_node(op.name, op.type) +
                 (has_line ? ", from " + line_text(op.where) : ""));
    }
  }
}

void Backpropagation::through(OpId op) {
  const BuiltOp& built = blueprint_->ops[op];
  if (built.custom_gradient) return through_custom_gradient(*this, op);
  switch (built.role()) {
    case Role::identity:
    case Role::reference:
    case Role::input_with_default:
      for (std::size_t i = 0; i < built.outputs.size(); ++i) {
        for (const Value& part : parts(built.outputs[i])) add(built.inputs[i], part);
      }
      return;
    case Role::switch_on: return through_switch(built);
    case Role::merge: return through_merge(built);
    case Role::conditional: return through_conditional(built);
    case Role::loop: return through_loop(op);
    case Role::exit: fail(Code::unimplemented, "it ends a loop of TensorFlow 1; only a While has a gradient");
    default: break;
  }
  const auto rule = blueprint_->gradient_rules.find(built.type);
  if (rule == blueprint_->gradient_rules.end()) {
    fail(Code::not_found, "the op {} has no gradient; stop_gradient makes its result a constant", built.type);
  }
  Backward backward(*this, op);
  if (rule->second != nullptr) rule->second(backward);
}

/// Only one of the outputs is alive, and so is only its gradient.
void Backpropagation::through_switch(const BuiltOp& op) {
  std::vector<Input> choices;
  for (const SlotId output : op.outputs) {
    choices.emplace_back(parts_.contains(output) ? total(output) : apply_op("ZerosLike", {blueprint_->value(output)}));
  }
  add(op.inputs[0], apply_op("Merge", choices));
}

void Backpropagation::through_merge(const BuiltOp& op) {
  if (!blueprint_->is_within(blueprint_->context().block, op.block)) {
    fail(Code::unimplemented, "a branch of TensorFlow 1 has no gradient inside another branch or a loop");
  }
  for (int i = 0; i < std::ssize(op.inputs); ++i) {
    if (!is_active(op.inputs[i])) continue;
    const Value is_taken = equal(blueprint_->value(op.outputs[1]), i);
    add(op.inputs[i], with_own_shape(apply_op("Switch", {total(op.outputs[0]), is_taken}).output(1)));
  }
}

void Backpropagation::through_conditional(const BuiltOp& op) {
  const std::size_t output_count = op.outputs.size();  // the branches may add to them
  std::vector<Value> dys;
  dys.reserve(output_count);
  for (const SlotId output : op.outputs) dys.push_back(total(output));

  std::vector<BlockId> mirrors;
  std::vector<Backpropagation> branches;
  std::set<SlotId> reached;
  for (const BlockId forward : op.blocks) {
    const BuildScope scope = blueprint_->enter(mirrors.emplace_back(open_block(*blueprint_)));
    blueprint_->blocks[mirrors.back()].mirrors = forward;
    Backpropagation& branch = branches.emplace_back(*blueprint_, *active_);
    for (std::size_t i = 0; i < output_count; ++i) {
      if (dys[i].has_value()) branch.add(blueprint_->blocks[forward].results[i], with_own_shape(dys[i]));
    }
    branch.run(forward);
    for (const SlotId slot : branch.slots_outside(forward)) reached.insert(slot);
  }
  if (reached.empty()) return;
  for (std::size_t i = 0; i < mirrors.size(); ++i) {
    const BuildScope scope = blueprint_->enter(mirrors[i]);
    for (const SlotId slot : reached) {
      blueprint_->blocks[mirrors[i]].results.push_back(tensor_slot(*blueprint_, branches[i].total_or_zeros(slot)));
    }
  }
  const Slots outputs = close_conditional(*blueprint_, op.type, reach(*blueprint_, op.inputs[0]), mirrors);
  auto output = outputs.begin();
  for (const SlotId slot : reached) add(slot, blueprint_->value(*output++));
}

/// A second loop undoes the trips from the last to the first. It carries their number, the gradients of the first
/// loop's values, and a sum for each slot that the body takes from outside.
void Backpropagation::through_loop(OpId loop) {
  const BuiltOp& op = blueprint_->ops[loop];
  const BlockId forward = op.blocks[1];
  const Block& body = blueprint_->blocks[forward];
  std::vector<std::size_t> carried;
  for (std::size_t i = 0; i < body.parameters.size(); ++i) {
    if (is_active(body.parameters[i])) carried.push_back(i);
  }
  Slots initial{reach(*blueprint_, count_trips(*blueprint_, loop))};
  for (const std::size_t i : carried) initial.push_back(tensor_slot(*blueprint_, total_or_zeros(op.outputs[i])));

  const BlockId mirror = open_block(*blueprint_);
  Block& backward = blueprint_->blocks[mirror];
  const auto parameter_like = [&](SlotId slot) {
    const Fact fact = blueprint_->content(slot);
    return blueprint_->value(blueprint_->add_parameter(mirror, {fact.dtype, fact.shape}));
  };
  Slots outside;
  {
    const BuildScope scope = blueprint_->enter(mirror);
    backward.mirrors = forward;
    backward.trip = blueprint_->slot_of(parameter_like(initial[0]) - 1);
    backward.results = {backward.trip};
    Backpropagation trip(*blueprint_, *active_);
    for (const std::size_t i : carried) trip.add(body.results[i], parameter_like(body.results[i]));
    trip.run(forward);
    for (const std::size_t i : carried) {
      backward.results.push_back(tensor_slot(*blueprint_, trip.total_or_zeros(body.parameters[i])));
    }
    outside = trip.slots_outside(forward);
    for (const SlotId slot : outside) {
      std::vector<Value> terms = trip.parts(slot);
      terms.insert(terms.begin(), parameter_like(slot));
      backward.results.push_back(blueprint_->slot_of(sum_of_gradients(terms)));
    }
  }
  for (const SlotId slot : outside) initial.push_back(blueprint_->slot_of(zeros_like(blueprint_->value(slot))));

  const BlockId condition = open_block(*blueprint_);
  {
    const BuildScope scope = blueprint_->enter(condition);
    for (const SlotId parameter : backward.parameters)
      blueprint_->add_parameter(condition, blueprint_->fact(parameter));
    Block& block = blueprint_->blocks[condition];
    block.results = {blueprint_->slot_of(blueprint_->value(block.parameters[0]) > 0)};
  }
  const Slots outputs = close_loop(*blueprint_, initial, condition, mirror);
  auto output = outputs.begin() + 1;
  for (const std::size_t i : carried) add(op.inputs[i], blueprint_->value(*output++));
  for (const SlotId slot : outside) add(slot, blueprint_->value(*output++));
}

}  // namespace runnel::detail
