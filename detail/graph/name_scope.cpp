#include "name_scope.hpp"

#include <runnel/graph/endpoints.hpp>

namespace runnel::detail {

NameScope::NameScope(const Graph& graph, const Function* function) : graph_(&graph), function_(function) {
  if (function == nullptr) return;
  for (std::size_t i = 0; i < function->arguments.size(); ++i) arguments_[function->arguments[i].name] = i;
}

InputSource NameScope::find(std::string_view input) const {
  const TensorName parts = TensorName::parse(input);
  if (function_ == nullptr) return {.node = graph_->find(parts.node), .port = parts.port};

  const int port = parts.node.size() == input.size() ? InputSource::whole_list : parts.port;
  const std::size_t colon = parts.node.find(':');
  const Node* node = graph_->find(parts.node.substr(0, colon));
  // A node and an argument may share a name. A control edge then means the node, and any other input the argument.
  const auto argument = arguments_.find(parts.node);
  if (argument != arguments_.end() && (port != TensorName::control || node == nullptr)) {
    return {.argument = argument->second, .port = port};
  }
  return {.node = node, .output = colon != std::string_view::npos ? parts.node.substr(colon + 1) : "", .port = port};
}

InputSource NameScope::find_strictly(std::string_view input) const {
  const InputSource source = find(input);
  const bool names_output = TensorName::parse(input).node.find(':') != std::string_view::npos;
  if (!source.argument && (source.node == nullptr || !(names_output || source.is_control()))) {
    fail(Code::invalid_argument, "{} is neither an argument of the function {} nor, as node:output:index, in its body",
         quote(input), quote(function_->name));
  }
  return source;
}

void refuse_unknown_node(const Graph& graph, std::string_view name, std::string_view use, Code code) {
  fail(code, "{}{} names no node of the graph{}", use.empty() ? "" : detail::format("the {} ", use), quote(name),
       suggest_names(graph, TensorName::parse(name).node));
}

const Node& node_named(const Graph& graph, std::string_view name, std::string_view use, Code code) {
  if (const Node* node = producer_of(graph, name)) return *node;
  refuse_unknown_node(graph, name, use, code);
}

}  // namespace runnel::detail
