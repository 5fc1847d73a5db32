#pragma once

// For walking a graph that has no signature, such as a frozen one, whose inputs and outputs follow from its edges.

#include <runnel/graph/graph.hpp>

#include <string>
#include <string_view>
#include <vector>

namespace runnel {

/// Whether the node is a placeholder that has no default.
inline bool must_be_fed(const Node& node) { return node.op == "Placeholder" || node.op == "PlaceholderV2"; }
/// Whether it is any kind of placeholder.
inline bool is_input(const Node& node) { return must_be_fed(node) || node.op == "PlaceholderWithDefault"; }

/// The nodes that compute something which no other node reads, in the graph's order.
std::vector<std::string> output_names(const Graph& graph);

/// The node that "node", "node:index" or "^node" refers to. Null if there is none.
const Node* producer_of(const Graph& graph, std::string_view tensor);

}  // namespace runnel
