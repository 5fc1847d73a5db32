#include <runnel/graph/endpoints.hpp>

#include <unordered_set>

namespace runnel {

std::vector<std::string> output_names(const Graph& graph) {
  std::unordered_set<std::string_view> read;
  for (const Node& node : graph.nodes()) {
    for (const std::string& input : node.inputs) read.insert(detail::TensorName::parse(input).node);
  }
  std::vector<std::string> names;
  for (const Node& node : graph.nodes()) {
    const bool computes = !is_input(node) && node.op != "Const" && node.op != "NoOp" && node.op != "Assert";
    if (computes && !read.contains(node.name)) names.push_back(node.name);
  }
  return names;
}

const Node* producer_of(const Graph& graph, std::string_view tensor) {
  return graph.find(detail::TensorName::parse(tensor).node);
}

}  // namespace runnel
