#pragma once

#include "builder_graph.hpp"

namespace runnel::detail {

/// A variable that each session initialises, under a name that is free. It is one of TensorFlow 1's references if it
/// is to be updated together with one.
Value add_variable(BuilderGraph& graph, const std::string& name, const Input& initial, bool is_reference = false);

/// The value of a scalar int64 variable, which then grows by one.
Value count_up(const Value& counter);

/// A seed for a stateless random op that no other draw has.
Value next_seed(BuilderGraph& graph);

}  // namespace runnel::detail
