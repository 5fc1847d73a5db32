#pragma once

// A frozen graph has no signature, so its inputs and outputs are read off its shape.

#include <runnel/graph/graph.hpp>

#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

namespace runnel::detail {

inline bool must_be_fed(const Node& node) { return node.op == "Placeholder" || node.op == "PlaceholderV2"; }
inline bool is_input(const Node& node) { return must_be_fed(node) || node.op == "PlaceholderWithDefault"; }

/// The nodes that compute something which no other node reads.
inline std::vector<std::string> output_names(const Graph& graph) {
  std::unordered_set<std::string_view> read;
  for (const Node& node : graph.nodes()) {
    for (const std::string& input : node.inputs) read.insert(TensorName::parse(input).node);
  }
  std::vector<std::string> names;
  for (const Node& node : graph.nodes()) {
    const bool computes = !is_input(node) && node.op != "Const" && node.op != "NoOp" && node.op != "Assert";
    if (computes && !read.contains(node.name)) names.push_back(node.name);
  }
  return names;
}

}  // namespace runnel::detail
