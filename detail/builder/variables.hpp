#pragma once

#include "builder_graph.hpp"

namespace runnel::detail {

/// Adds a variable that each session initialises. The name must be free. An optimiser's state for one of TensorFlow 1's
/// reference variables must be a reference variable too.
Value add_variable(BuilderGraph& graph, const std::string& name, const Input& initial, bool is_reference = false);

/// The value of a scalar int64 variable, which then grows by one.
Value count_up(const Value& counter);

/// A seed for a stateless random op that no other draw has.
Value next_seed(BuilderGraph& graph);

}  // namespace runnel::detail
