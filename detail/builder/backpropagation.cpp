#include "backpropagation.hpp"

#include "capture.hpp"
#include "control_flow.hpp"
#include "custom_gradients.hpp"
#include "gradient_sums.hpp"
#include "inputs.hpp"

#include <runnel/builder/array.hpp>
#include <runnel/builder/math.hpp>

#include <algorithm>
#include <ranges>

namespace runnel::detail {
namespace {

bool carries_gradient(BuilderGraph& graph, SlotId slot) {
  return (dtypes::inexact | dtypes::handles).contains(graph.content(slot).dtype);
}

/// The slots that this one follows from, in one step.
Slots slot_sources(BuilderGraph& graph, SlotId slot) {
  if (graph.slots[slot].op == none) {
    const Block& body = graph.blocks[graph.block_of(slot)];
    if (body.owner == none) return {};  // the gradient is taken within this trip
    return {graph.ops[body.owner].inputs[graph.port_of(slot)], body.results[graph.port_of(slot)]};
  }
  const BuiltOp& op = graph.ops[graph.slots[slot].op];
  if (op.custom_gradient) return custom_gradient_targets(graph, op);
  if (op.role() == Role::identity) return {op.inputs[graph.port_of(slot)]};
  if (op.role() == Role::loop) return {graph.blocks[op.blocks[1]].parameters[graph.port_of(slot)]};
  if (op.role() == Role::conditional) {
    Slots results;
    for (const BlockId branch : op.blocks) results.push_back(graph.blocks[branch].results[graph.port_of(slot)]);
    return results;
  }
  const auto rule = graph.gradient_rules.find(op.type);
  return rule != graph.gradient_rules.end() && rule->second == nullptr ? Slots() : op.inputs;
}

/// `add` merges a slot's shape into that of its gradient. In a branch that shape holds only there, so a gradient whose
/// shape is incomplete gets a copy of its own first.
Value with_own_shape(const Value& gradient) {
  return gradient.shape().is_complete() ? gradient : apply_op("Snapshot", {gradient});
}

}  // namespace

std::set<SlotId> active_slots(BuilderGraph& graph, const Slots& ys, const Slots& xs) {
  std::map<SlotId, Slots> readers;
  Slots pending;
  for (const SlotId y : ys) {
    if (readers.try_emplace(y).second) pending.push_back(y);
  }
  while (!pending.empty()) {
    const SlotId slot = pending.back();
    pending.pop_back();
    for (const SlotId source : slot_sources(graph, slot)) {
      if (!carries_gradient(graph, source)) continue;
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
  const Value part = graph_->value(tensor_slot(*graph_, gradient));
  const Fact original = graph_->content(slot);
  Fact& fact = graph_->fact(graph_->slot_of(part));
  require(fact.dtype == original.dtype && compatible(fact.shape, original.shape),
          "{} is {} {}, so its gradient cannot be {} {}", quote(graph_->tensor_name(slot)), original.dtype,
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
  return parts_.contains(slot) ? total(slot) : zeros_like(graph_->value(slot));
}

Slots Backpropagation::slots_outside(BlockId block) const {
  Slots outside;
  for (const auto& entry : parts_) {
    if (graph_->block_of(entry.first) != block) outside.push_back(entry.first);
  }
  return outside;
}

/// Each op comes before those that it reads. An earlier gradient may have given a loop inputs that are newer than it,
/// so the order in which they were made will not do.
std::vector<OpId> Backpropagation::backward_order(BlockId block) const {
  std::vector<OpId> order;
  std::set<OpId> seen;
  std::vector<std::pair<OpId, bool>> pending;  // each with whether its sources are done
  const auto visit = [&](SlotId slot) {
    const OpId op = graph_->slots[slot].op;
    const bool is_inside = block == none || graph_->block_of(slot) == block;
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
      std::ranges::for_each(graph_->operands(op), visit);
    }
  }
  std::ranges::reverse(order);
  return order;
}

void Backpropagation::run(BlockId block) {
  for (const OpId id : backward_order(block)) {
    const BuiltOp& op = graph_->ops[id];
    const auto has_gradient = [this](SlotId slot) { return parts_.contains(slot); };
    if (std::ranges::none_of(op.outputs, has_gradient)) continue;
    if (std::ranges::none_of(graph_->operands(id), [this](SlotId slot) { return is_active(slot); })) continue;
    const BuildScope scope = graph_->open_scope();
    if (!op.device.empty()) graph_->context().device = op.device;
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
  const BuiltOp& built = graph_->ops[op];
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
  const auto rule = graph_->gradient_rules.find(built.type);
  if (rule == graph_->gradient_rules.end()) {
    fail(Code::not_found, "the op {} has no gradient; stop_gradient makes its result a constant", built.type);
  }
  Backward backward = BuilderAccess::backward(*this, op);
  if (rule->second != nullptr) rule->second(backward);
}

/// Only one output of a Switch is alive in a run, and so is only its gradient, which a Merge picks.
void Backpropagation::through_switch(const BuiltOp& op) {
  std::vector<Input> choices;
  for (const SlotId output : op.outputs) {
    choices.emplace_back(parts_.contains(output) ? total(output) : apply_op("ZerosLike", {graph_->value(output)}));
  }
  add(op.inputs[0], apply_op("Merge", choices));
}

void Backpropagation::through_merge(const BuiltOp& op) {
  if (!graph_->is_within(graph_->context().block, op.block)) {
    fail(Code::unimplemented, "a branch of TensorFlow 1 has no gradient inside another branch or a loop");
  }
  for (int i = 0; i < std::ssize(op.inputs); ++i) {
    if (!is_active(op.inputs[i])) continue;
    const Value is_taken = equal(graph_->value(op.outputs[1]), i);
    add(op.inputs[i], with_own_shape(apply_op("Switch", {total(op.outputs[0]), is_taken}).output(1)));
  }
}

void Backpropagation::through_conditional(const BuiltOp& op) {
  const std::size_t output_count = op.outputs.size();  // the branches may add to them
  std::vector<Value> dys;
  dys.reserve(output_count);
  for (const SlotId output : op.outputs) dys.push_back(total(output));

  std::vector<BlockId> gradient_branches;
  std::vector<Backpropagation> branches;
  std::set<SlotId> reached;
  for (const BlockId forward : op.blocks) {
    const BuildScope scope = graph_->enter(gradient_branches.emplace_back(open_block(*graph_)));
    graph_->blocks[gradient_branches.back()].forward = forward;
    Backpropagation& branch = branches.emplace_back(*graph_, *active_);
    for (std::size_t i = 0; i < output_count; ++i) {
      if (dys[i].has_value()) branch.add(graph_->blocks[forward].results[i], with_own_shape(dys[i]));
    }
    branch.run(forward);
    for (const SlotId slot : branch.slots_outside(forward)) reached.insert(slot);
  }
  if (reached.empty()) return;
  for (std::size_t i = 0; i < gradient_branches.size(); ++i) {
    const BuildScope scope = graph_->enter(gradient_branches[i]);
    for (const SlotId slot : reached) {
      graph_->blocks[gradient_branches[i]].results.push_back(tensor_slot(*graph_, branches[i].total_or_zeros(slot)));
    }
  }
  const Slots outputs = close_conditional(*graph_, op.type, capture_slot(*graph_, op.inputs[0]), gradient_branches);
  auto output = outputs.begin();
  for (const SlotId slot : reached) add(slot, graph_->value(*output++));
}

/// A second loop undoes the trips from the last to the first. It carries their number, the gradients of the first
/// loop's values, and a sum for each slot that the body takes from outside.
void Backpropagation::through_loop(OpId loop) {
  const BuiltOp& op = graph_->ops[loop];
  const BlockId forward = op.blocks[1];
  const Block& body = graph_->blocks[forward];
  std::vector<std::size_t> carried;
  for (std::size_t i = 0; i < body.parameters.size(); ++i) {
    if (is_active(body.parameters[i])) carried.push_back(i);
  }
  Slots initial{capture_slot(*graph_, count_trips(*graph_, loop))};
  for (const std::size_t i : carried) initial.push_back(tensor_slot(*graph_, total_or_zeros(op.outputs[i])));

  const BlockId gradient_body = open_block(*graph_);
  Block& backward = graph_->blocks[gradient_body];
  const auto parameter_like = [&](SlotId slot) {
    const Fact fact = graph_->content(slot);
    return graph_->value(graph_->add_parameter(gradient_body, {fact.dtype, fact.shape}));
  };
  Slots outside;
  {
    const BuildScope scope = graph_->enter(gradient_body);
    backward.forward = forward;
    backward.trip = graph_->slot_of(parameter_like(initial[0]) - 1);
    backward.results = {backward.trip};
    Backpropagation trip(*graph_, *active_);
    for (const std::size_t i : carried) trip.add(body.results[i], parameter_like(body.results[i]));
    trip.run(forward);
    for (const std::size_t i : carried) {
      backward.results.push_back(tensor_slot(*graph_, trip.total_or_zeros(body.parameters[i])));
    }
    outside = trip.slots_outside(forward);
    for (const SlotId slot : outside) {
      std::vector<Value> terms = trip.parts(slot);
      terms.insert(terms.begin(), parameter_like(slot));
      backward.results.push_back(graph_->slot_of(sum_of_gradients(terms)));
    }
  }
  for (const SlotId slot : outside) initial.push_back(graph_->slot_of(zeros_like(graph_->value(slot))));

  const BlockId condition = open_block(*graph_);
  {
    const BuildScope scope = graph_->enter(condition);
    for (const SlotId parameter : backward.parameters) graph_->add_parameter(condition, graph_->fact(parameter));
    Block& block = graph_->blocks[condition];
    block.results = {graph_->slot_of(graph_->value(block.parameters[0]) > 0)};
  }
  const Slots outputs = close_loop(*graph_, initial, condition, gradient_body);
  auto output = outputs.begin() + 1;
  for (const std::size_t i : carried) add(op.inputs[i], graph_->value(*output++));
  for (const SlotId slot : outside) add(slot, graph_->value(*output++));
}

}  // namespace runnel::detail
