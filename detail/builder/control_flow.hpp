#pragma once

// Conditionals and loops, from blocks.

#include "builder_graph.hpp"

#include <runnel/core/function_ref.hpp>

namespace runnel::detail {

/// An empty one, in the present block.
BlockId open_block(BuilderGraph& graph);

/// `type` is "If" or "Case". The branches have their results.
Slots close_conditional(BuilderGraph& graph, std::string_view type, SlotId selector, std::vector<BlockId> branches);

/// The body has a parameter and a result for each initial value. So has the condition a parameter, and one result.
Slots close_loop(BuilderGraph& graph, const Slots& initial, BlockId condition, BlockId body);

using TraceBlock = FunctionRef<Slots(const Slots& parameters)>;

/// Traces the body until what is assumed of its parameters holds for its results.
Slots trace_loop(BuilderGraph& graph, const Slots& initial, TraceBlock condition, TraceBlock body);

/// Adds a value to a closed loop, and returns it as it is after the last trip. `next` is called in the body.
SlotId add_loop_value(BuilderGraph& graph, OpId loop, SlotId initial, Fact fact,
                      FunctionRef<SlotId(SlotId parameter)> next);

/// Whether it reads or changes any state, so that its place in the order matters.
bool has_effects(BuilderGraph& graph, OpId op);

}  // namespace runnel::detail
