#pragma once

// What the names in a node's inputs refer to. All that walks a graph together with its functions goes through here.

#include <runnel/graph/function.hpp>
#include <runnel/graph/graph.hpp>

#include <cstddef>
#include <map>
#include <optional>
#include <string_view>

namespace runnel::detail {

/// Where an input comes from: a node, or an argument of the function. It is neither if the name is unknown.
struct InputSource {
  /// In a function, a name without an index stands for all the tensors of an argument or of an output.
  static constexpr int whole_list = -2;

  const Node* node = nullptr;
  std::optional<std::size_t> argument{};  // its position among the function's arguments
  /// In a function, the op's name for the output, from whose first tensor `port` counts. Empty for all outputs.
  std::string_view output{};
  int port = 0;  // an index, `whole_list` or `TensorName::control`

  bool is_control() const { return port == TensorName::control; }
};

/// The names of a graph, or of the body of a function. In a graph, an input is "node", "node:index" or "^node". In a
/// function it is "argument" or "node:output", either of them with ":index", or "^" before a node or an argument.
class NameScope {
 public:
  /// `graph` is the body of `function`, unless that is null. Both must outlive the scope.
  NameScope(const Graph& graph, const Function* function);

  const Graph& graph() const { return *graph_; }
  const Function* function() const { return function_; }
  std::size_t position_of(const Node& node) const { return &node - graph_->nodes().data(); }

  /// In a function it also takes "node:index", which is how a SavedModel names the tensors that a gradient captures.
  /// The result points into `input`.
  InputSource find(std::string_view input) const;
  /// The same for the body of a function, but it fails for a name that TensorFlow would refuse there.
  InputSource find_strictly(std::string_view input) const;

 private:
  const Graph* graph_;
  const Function* function_;
  std::map<std::string_view, std::size_t> arguments_;
};

/// Fails for a name that leads to no node, and suggests names that are near. The message calls the name by its `use`,
/// such as "fetch", if that is given.
[[noreturn]] void refuse_unknown_node(const Graph& graph, std::string_view name, std::string_view use = {},
                                      Code code = Code::invalid_argument);

/// The node of "node", "node:index" or "^node". If there is none, it fails in that way.
const Node& node_named(const Graph& graph, std::string_view name, std::string_view use = {},
                       Code code = Code::invalid_argument);

}  // namespace runnel::detail
