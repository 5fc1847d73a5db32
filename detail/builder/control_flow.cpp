#include "control_flow.hpp"

#include "../ir/lowering.hpp"
#include "../session/model_parts.hpp"

#include <algorithm>

namespace runnel::detail {
namespace {

Fact forget_value(const Fact& fact) { return either_fact(fact, fact); }

OpId append_with_blocks(BuilderGraph& graph, std::string_view type, Slots inputs, std::vector<BlockId> blocks) {
  return graph.append({.type = std::string(type),
                       .inputs = std::move(inputs),
                       .name = graph.free_name(graph.context().prefix + std::string(type)),
                       .blocks = std::move(blocks),
                       .kernel = &graph.kernel_of(type)});
}

/// A variable that a loop never writes is read once, before it. So the gradient need not keep it for each trip either.
void hoist_reads(BuilderGraph& graph, BlockId condition, BlockId body) {
  std::vector<OpId> inside = graph.ops_within(condition);
  std::ranges::copy(graph.ops_within(body), std::back_inserter(inside));
  std::set<ValueId> written;
  for (const OpId id : inside) {
    const BuiltOp& op = graph.ops[id];
    for (const SlotId output : op.blocks.empty() ? Slots() : op.outputs) {
      if (graph.fact(output).dtype == DType::resource) return;  // it could be any variable
    }
    if (op.kernel->op.only_reads) continue;
    for (const SlotId input : op.inputs) written.insert(graph.slots[input].fact);
  }
  const BuildContext& outside = graph.context();
  // the outer ops that any part of the loop waits for
  std::set<OpId> awaited(outside.controls.begin(), outside.controls.end());
  for (const OpId id : inside) {
    for (const OpId control : graph.ops[id].controls) {
      if (graph.is_within(outside.block, graph.ops[control].block)) awaited.insert(control);
    }
  }
  for (const OpId id : inside) {
    BuiltOp& op = graph.ops[id];
    if (op.type != "ReadVariableOp" || written.contains(graph.slots[op.inputs[0]].fact) ||
        !graph.is_within(outside.block, graph.block_of(op.inputs[0]))) {
      continue;
    }
    std::erase(graph.blocks[op.block].ops, id);
    op.block = outside.block;
    op.controls = {awaited.begin(), awaited.end()};
    graph.blocks[op.block].ops.push_back(id);
  }
}

BlockId trace_block(BuilderGraph& graph, const std::vector<Fact>& parameters, TraceBlock trace) {
  const BlockId block = open_block(graph);
  const BuildScope scope = graph.enter(block);
  for (const Fact& fact : parameters) graph.add_parameter(block, fact);
  graph.blocks[block].results = trace(Slots(graph.blocks[block].parameters));
  return block;
}

}  // namespace

BlockId open_block(BuilderGraph& graph) {
  graph.blocks.push_back({graph.context().block});
  return static_cast<BlockId>(graph.blocks.size()) - 1;
}

Slots close_conditional(BuilderGraph& graph, std::string_view type, SlotId selector, std::vector<BlockId> branches) {
  std::vector<Fact> merged;
  for (const SlotId result : graph.blocks[branches[0]].results) merged.push_back(graph.fact(result));
  for (const BlockId branch : branches) {
    const Slots& results = graph.blocks[branch].results;
    require(results.size() == merged.size(), "one branch gives {} results, and another {}", results.size(),
            merged.size());
    for (std::size_t i = 0; i < merged.size(); ++i) {
      const Fact& fact = graph.fact(results[i]);
      require(fact.dtype == merged[i].dtype, "result {} is {} in one branch, and {} in another", i, fact.dtype,
              merged[i].dtype);
      merged[i] = either_fact(merged[i], fact);
    }
  }
  const OpId op = append_with_blocks(graph, type, {selector}, std::move(branches));
  for (const Fact& fact : merged) graph.add_output(op, fact);
  return graph.ops[op].outputs;
}

Slots close_loop(BuilderGraph& graph, const Slots& initial, BlockId condition, BlockId body) {
  hoist_reads(graph, condition, body);
  const OpId op = append_with_blocks(graph, "While", initial, {condition, body});
  for (std::size_t i = 0; i < initial.size(); ++i) {
    // A dimension that changes from trip to trip has different symbols in these three facts, and so ends up unknown.
    const Block& block = graph.blocks[body];
    const Fact ends = either_fact(graph.fact(initial[i]), graph.fact(block.results[i]));
    graph.add_output(op, either_fact(ends, graph.fact(block.parameters[i])));
  }
  return graph.ops[op].outputs;
}

Slots trace_loop(BuilderGraph& graph, const Slots& initial, TraceBlock condition, TraceBlock body) {
  int depth = 0;
  for (BlockId block = graph.context().block; block != root_block; block = graph.blocks[block].parent) {
    depth += graph.blocks[block].parameters.empty() ? 0 : 1;
  }
  if (depth >= parts_of(graph.base).limits.nested_loops) refuse_past("nested_loops", depth, "the depth of the loop");
  std::vector<Fact> assumed;
  assumed.reserve(initial.size());
  for (const SlotId slot : initial) assumed.push_back(forget_value(graph.fact(slot)));
  for (;;) {
    const BlockId block = trace_block(graph, assumed, body);
    const Slots& next = graph.blocks[block].results;
    require(next.size() == initial.size(), "the loop's body gives {} values for {}", next.size(), initial.size());
    bool is_settled = true;
    for (std::size_t i = 0; i < next.size(); ++i) {
      const Fact& result = graph.fact(next[i]);
      require(result.dtype == assumed[i].dtype, "the loop's value {} starts as {}, but a trip makes it {}", i,
              assumed[i].dtype, result.dtype);
      const Fact widened = either_fact(assumed[i], result);
      is_settled = is_settled && widened.shape == assumed[i].shape && widened.list == assumed[i].list;
      assumed[i] = widened;
    }
    if (is_settled) return close_loop(graph, initial, trace_block(graph, assumed, condition), block);
  }
}

SlotId add_loop_value(BuilderGraph& graph, OpId loop, SlotId initial, Fact fact,
                      FunctionRef<SlotId(SlotId parameter)> next) {
  BuiltOp& op = graph.ops[loop];
  const BuildScope scope = graph.enter(op.blocks[1]);
  Block& body = graph.blocks[op.blocks[1]];
  try {
    body.results.push_back(next(graph.add_parameter(op.blocks[1], fact)));
  } catch (...) {
    body.parameters.pop_back();  // so that the loop still runs
    throw;
  }
  graph.add_parameter(op.blocks[0], fact);
  op.inputs.push_back(initial);
  return graph.add_output(loop, std::move(fact));
}

bool has_effects(BuilderGraph& graph, OpId op) {
  const BuiltOp& built = graph.ops[op];
  const auto is_resource = [&](SlotId input) { return graph.fact(input).dtype == DType::resource; };
  const auto any_inside = [&](BlockId block) {
    return std::ranges::any_of(graph.blocks[block].ops, [&](OpId inner) { return has_effects(graph, inner); });
  };
  return built.kernel->op.stateful || std::ranges::any_of(built.inputs, is_resource) ||
         std::ranges::any_of(built.blocks, any_inside);
}

}  // namespace runnel::detail
