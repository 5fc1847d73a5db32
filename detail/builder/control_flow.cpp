#include "control_flow.hpp"

#include "../ir/lowering.hpp"
#include "../session/model_parts.hpp"

#include <algorithm>

namespace runnel::detail {
namespace {

Fact forget_value(const Fact& fact) { return either_fact(fact, fact); }

OpId append_with_blocks(Blueprint& blueprint, std::string_view type, Slots inputs, std::vector<BlockId> blocks) {
  return blueprint.append({.type = std::string(type),
                           .inputs = std::move(inputs),
                           .name = blueprint.free_name(blueprint.context().prefix + std::string(type)),
                           .blocks = std::move(blocks),
                           .kernel = &blueprint.kernel_of(type)});
}

/// A variable that a loop never writes is read once, before it. So the gradient need not keep it for each trip either.
void hoist_reads(Blueprint& blueprint, BlockId condition, BlockId body) {
  std::vector<OpId> inside = blueprint.ops_within(condition);
  std::ranges::copy(blueprint.ops_within(body), std::back_inserter(inside));
  std::set<ValueId> written;
  for (const OpId id : inside) {
    const BuiltOp& op = blueprint.ops[id];
    for (const SlotId output : op.blocks.empty() ? Slots() : op.outputs) {
      if (blueprint.fact(output).dtype == DType::resource) return;  // it could be any variable
    }
    if (op.kernel->op.only_reads) continue;
    for (const SlotId input : op.inputs) written.insert(blueprint.slots[input].fact);
  }
  const BuildContext& outside = blueprint.context();
  std::set<OpId> awaited(outside.controls.begin(), outside.controls.end());  // by any part of the loop
  for (const OpId id : inside) {
    for (const OpId control : blueprint.ops[id].controls) {
      if (blueprint.is_within(outside.block, blueprint.ops[control].block)) awaited.insert(control);
    }
  }
  for (const OpId id : inside) {
    BuiltOp& op = blueprint.ops[id];
    if (op.type != "ReadVariableOp" || written.contains(blueprint.slots[op.inputs[0]].fact) ||
        !blueprint.is_within(outside.block, blueprint.block_of(op.inputs[0]))) {
      continue;
    }
    std::erase(blueprint.blocks[op.block].ops, id);
    op.block = outside.block;
    op.controls = {awaited.begin(), awaited.end()};
    blueprint.blocks[op.block].ops.push_back(id);
  }
}

BlockId trace_block(Blueprint& blueprint, const std::vector<Fact>& parameters, TraceBlock trace) {
  const BlockId block = open_block(blueprint);
  const BuildScope scope = blueprint.enter(block);
  for (const Fact& fact : parameters) blueprint.add_parameter(block, fact);
  blueprint.blocks[block].results = trace(Slots(blueprint.blocks[block].parameters));
  return block;
}

}  // namespace

BlockId open_block(Blueprint& blueprint) {
  blueprint.blocks.push_back({blueprint.context().block});
  return static_cast<BlockId>(blueprint.blocks.size()) - 1;
}

Slots close_conditional(Blueprint& blueprint, std::string_view type, SlotId selector, std::vector<BlockId> branches) {
  std::vector<Fact> merged;
  for (const SlotId result : blueprint.blocks[branches[0]].results) merged.push_back(blueprint.fact(result));
  for (const BlockId branch : branches) {
    const Slots& results = blueprint.blocks[branch].results;
    require(results.size() == merged.size(), "one branch gives {} results, and another {}", results.size(),
            merged.size());
    for (std::size_t i = 0; i < merged.size(); ++i) {
      const Fact& fact = blueprint.fact(results[i]);
      require(fact.dtype == merged[i].dtype, "result {} is {} in one branch, and {} in another", i, fact.dtype,
              merged[i].dtype);
      merged[i] = either_fact(merged[i], fact);
    }
  }
  const OpId op = append_with_blocks(blueprint, type, {selector}, std::move(branches));
  for (const Fact& fact : merged) blueprint.add_output(op, fact);
  return blueprint.ops[op].outputs;
}

Slots close_loop(Blueprint& blueprint, const Slots& initial, BlockId condition, BlockId body) {
  hoist_reads(blueprint, condition, body);
  const OpId op = append_with_blocks(blueprint, "While", initial, {condition, body});
  for (std::size_t i = 0; i < initial.size(); ++i) {
    // A dimension that differs from trip to trip has another number in each of these.
    const Block& block = blueprint.blocks[body];
    const Fact ends = either_fact(blueprint.fact(initial[i]), blueprint.fact(block.results[i]));
    blueprint.add_output(op, either_fact(ends, blueprint.fact(block.parameters[i])));
  }
  return blueprint.ops[op].outputs;
}

Slots trace_loop(Blueprint& blueprint, const Slots& initial, TraceBlock condition, TraceBlock body) {
  int depth = 0;
  for (BlockId block = blueprint.context().block; block != root_block; block = blueprint.blocks[block].parent) {
    depth += blueprint.blocks[block].parameters.empty() ? 0 : 1;
  }
  if (depth >= parts_of(blueprint.base).limits.nested_loops)
    refuse_past("nested_loops", depth, "the depth of the loop");
  std::vector<Fact> assumed;
  assumed.reserve(initial.size());
  for (const SlotId slot : initial) assumed.push_back(forget_value(blueprint.fact(slot)));
  for (;;) {
    const BlockId block = trace_block(blueprint, assumed, body);
    const Slots& next = blueprint.blocks[block].results;
    require(next.size() == initial.size(), "the loop's body gives {} values for {}", next.size(), initial.size());
    bool is_settled = true;
    for (std::size_t i = 0; i < next.size(); ++i) {
      const Fact& result = blueprint.fact(next[i]);
      require(result.dtype == assumed[i].dtype, "the loop's value {} starts as {}, but a trip makes it {}", i,
              assumed[i].dtype, result.dtype);
      const Fact widened = either_fact(assumed[i], result);
      is_settled = is_settled && widened.shape == assumed[i].shape && widened.list == assumed[i].list;
      assumed[i] = widened;
    }
    if (is_settled) return close_loop(blueprint, initial, trace_block(blueprint, assumed, condition), block);
  }
}

SlotId add_loop_value(Blueprint& blueprint, OpId loop, SlotId initial, Fact fact,
                      FunctionRef<SlotId(SlotId parameter)> next) {
  BuiltOp& op = blueprint.ops[loop];
  const BuildScope scope = blueprint.enter(op.blocks[1]);
  Block& body = blueprint.blocks[op.blocks[1]];
  try {
    body.results.push_back(next(blueprint.add_parameter(op.blocks[1], fact)));
  } catch (...) {
    body.parameters.pop_back();  // so that the loop still runs
    throw;
  }
  blueprint.add_parameter(op.blocks[0], fact);
  op.inputs.push_back(initial);
  return blueprint.add_output(loop, std::move(fact));
}

bool has_effects(Blueprint& blueprint, OpId op) {
  const BuiltOp& built = blueprint.ops[op];
  const auto is_resource = [&](SlotId input) { return blueprint.fact(input).dtype == DType::resource; };
  const auto any_inside = [&](BlockId block) {
    return std::ranges::any_of(blueprint.blocks[block].ops, [&](OpId inner) { return has_effects(blueprint, inner); });
  };
  return built.kernel->op.stateful || std::ranges::any_of(built.inputs, is_resource) ||
         std::ranges::any_of(built.blocks, any_inside);
}

}  // namespace runnel::detail
