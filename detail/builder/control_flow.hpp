#pragma once

// Conditionals and loops, from blocks.

#include "blueprint.hpp"

#include <runnel/core/function_ref.hpp>

namespace runnel::detail {

/// An empty one, in the present block.
BlockId open_block(Blueprint& blueprint);

/// `type` is "If" or "Case". The branches have their results.
Slots close_conditional(Blueprint& blueprint, std::string_view type, SlotId selector, std::vector<BlockId> branches);

/// The body has a parameter and a result for each initial value. So has the condition a parameter, and one result.
Slots close_loop(Blueprint& blueprint, const Slots& initial, BlockId condition, BlockId body);

using TraceBlock = FunctionRef<Slots(const Slots& parameters)>;

/// Traces the body until what is assumed of its parameters holds for its results.
Slots trace_loop(Blueprint& blueprint, const Slots& initial, TraceBlock condition, TraceBlock body);

/// Adds a value to a closed loop, and returns it as it is after the last trip. `next` is called in the body.
SlotId add_loop_value(Blueprint& blueprint, OpId loop, SlotId initial, Fact fact,
                      FunctionRef<SlotId(SlotId parameter)> next);

/// Whether it reads or changes any state, so that its place in the order matters.
bool has_effects(Blueprint& blueprint, OpId op);

}  // namespace runnel::detail
