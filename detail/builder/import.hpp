#pragma once

// Brings the part of a loaded graph that is asked for into a builder graph, where gradients can be taken through it.

#include "builder_graph.hpp"

namespace runnel::detail {

/// A tensor or a node of the loaded model, by its name. The value refers to the model's own node, unless a call, an If
/// or a While comes before it: those are inlined as copies, and so is all that follows them.
Value import_value(BuilderGraph& graph, std::string_view name);

/// Copies, in the present context, what lies between the feeds and the fetches.
Slots import_between(BuilderGraph& graph, const std::map<std::string, SlotId>& feeds,
                     const std::vector<std::string>& fetches);

/// Inlines, in the present context, a call of one of the model's functions. The copies' names start with `name`.
Slots import_call(BuilderGraph& graph, const FunctionName& callee, const Slots& arguments, const std::string& name);

/// The function that an op whose role is `composed` stands for.
FunctionName parts_of_composed(BuilderGraph& graph, const BuiltOp& op);

}  // namespace runnel::detail
