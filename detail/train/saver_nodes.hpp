#pragma once

#include "serving_graph.hpp"

namespace runnel::detail {

/// Adds the nodes that save and restore the objects, and those from which TensorFlow makes its Python variables.
void add_saver(ServingGraph& serving);

}  // namespace runnel::detail
