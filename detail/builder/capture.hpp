#pragma once

// How the gradient of a branch or a loop gets at the values inside the original.

#include "builder_graph.hpp"

namespace runnel::detail {

/// The slot itself, if the present block can use it. A block that mirrors the slot's own gets it computed again, or
/// kept for it. For any other it fails.
SlotId capture_slot(BuilderGraph& graph, SlotId slot);

/// How often a loop has run, as one more of its outputs.
SlotId count_trips(BuilderGraph& graph, OpId loop);

}  // namespace runnel::detail
