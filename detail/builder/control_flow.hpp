#pragma once

// Makes conditionals and loops out of blocks.

#include "builder_graph.hpp"

#include <runnel/core/function_ref.hpp>

namespace runnel::detail {

/// Makes an empty block inside the present one.
BlockId open_block(BuilderGraph& graph);

/// Adds the op for these branches, whose results must be set. `type` is "If" or "Case".
Slots close_conditional(BuilderGraph& graph, std::string_view type, SlotId selector, std::vector<BlockId> branches);

/// Adds a While. Both blocks have a parameter for each initial value. The body has a result for each, and the condition
/// has one result.
Slots close_loop(BuilderGraph& graph, const Slots& initial, BlockId condition, BlockId body);

using TraceBlock = FunctionRef<Slots(const Slots& parameters)>;

/// Builds a loop by calling the functions. The body is traced again, with more general shapes, until those assumed for
/// its parameters also hold for its results.
Slots trace_loop(BuilderGraph& graph, const Slots& initial, TraceBlock condition, TraceBlock body);

/// Adds a value to a closed loop, and returns it as it is after the last trip. `next` is called in the body.
SlotId add_loop_value(BuilderGraph& graph, OpId loop, SlotId initial, Fact fact,
                      FunctionRef<SlotId(SlotId parameter)> next);

/// Whether it reads or changes any state, so that its place in the order matters.
bool has_effects(BuilderGraph& graph, OpId op);

}  // namespace runnel::detail
