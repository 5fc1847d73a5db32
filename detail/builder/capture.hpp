#pragma once

// How the gradient of a branch or a loop gets at the values inside the original.

#include "builder_graph.hpp"

namespace runnel::detail {

/// A slot with this one's value that the present block can use. That is the slot itself if it lies in that block or
/// around it. A gradient block captures a slot of its forward block, by computing it again or by having it stored. Any
/// other use fails.
SlotId capture_slot(BuilderGraph& graph, SlotId slot);

/// How often a loop has run, as one more of its outputs.
SlotId count_trips(BuilderGraph& graph, OpId loop);

}  // namespace runnel::detail
