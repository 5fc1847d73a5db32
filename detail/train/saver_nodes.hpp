#pragma once

#include "serving_graph.hpp"

namespace runnel::detail {

/// Adds the nodes that save and restore the objects, and those from which TensorFlow makes its Python variables.
void add_saver(ServingGraph& serving);

/// The same in a graph that may have a saver for other objects. The new one then runs that too.
void extend_saver(ServingGraph& serving, const std::optional<SavedModelDef::Saver>& old);

}  // namespace runnel::detail
