#include "upstream.hpp"

#include <runnel/graph/endpoints.hpp>

#include <limits>
#include <set>
#include <utility>

namespace runnel::cli {
namespace {

std::string with_index(const std::string& tensor) {
  return tensor.find(':') == std::string::npos ? tensor + ":0" : tensor;
}

}  // namespace

Upstream::Upstream(const Graph& graph, const std::vector<std::string>& tensors, const std::vector<std::string>& fed)
    : graph_(&graph) {
  std::set<std::string> given;
  for (const std::string& tensor : fed) given.insert(with_index(tensor));
  const auto is_computed = [&](const std::string& input) {
    return !input.starts_with('^') && !given.contains(with_index(input));
  };

  // The walk keeps its own stack, since a graph can be deeper than the program's. A loop of TensorFlow 1 is a cycle.
  std::set<const Node*> seen{nullptr};
  std::vector<std::pair<const Node*, std::size_t>> path;  // each node, and its next input
  const auto visit = [&](const std::string& tensor) {
    const Node* node = is_computed(tensor) ? producer_of(graph, tensor) : nullptr;
    if (seen.insert(node).second) path.emplace_back(node, 0);
  };
  for (const std::string& tensor : tensors) {
    for (visit(tensor); !path.empty();) {
      const Node* node = path.back().first;
      if (const std::size_t input = path.back().second++; input < node->inputs.size()) {
        visit(node->inputs[input]);
        continue;
      }
      for (const std::string& input : node->inputs) {
        if (is_computed(input)) last_readers_[with_index(input)] = positions_.size();
      }
      positions_.emplace(node, positions_.size());
      path.pop_back();
    }
  }
  for (const std::string& tensor : tensors) {
    if (is_computed(tensor)) last_readers_[with_index(tensor)] = std::numeric_limits<std::size_t>::max();
  }
}

std::size_t Upstream::position_of(const std::string& tensor) const {
  const auto found = positions_.find(producer_of(*graph_, tensor));
  return found != positions_.end() ? found->second : 0;
}

std::vector<std::string> Upstream::alive_after(std::size_t position) const {
  std::vector<std::string> alive;
  for (const auto& [tensor, last_reader] : last_readers_) {
    if (position < last_reader && position_of(tensor) <= position) alive.push_back(tensor);
  }
  return alive;
}

}  // namespace runnel::cli
