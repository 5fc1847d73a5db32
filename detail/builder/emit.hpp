#pragma once

#include "builder_graph.hpp"

namespace runnel::detail {

/// The loaded model with the new nodes, and with a function for each block.
Model emit_model(BuilderGraph& graph);

}  // namespace runnel::detail
