#include "custom_gradient.hpp"

namespace runnel::detail {
namespace {

bool is_partitioned_call(const Node& node) {
  return node.op == "PartitionedCall" || node.op == "StatefulPartitionedCall";
}

}  // namespace

std::string gradient_type_of(const Node& node) {
  // On a call, TensorFlow uses the attribute for the ordinary gradient of the function.
  const auto* type = std::get_if<std::string>(node.attributes.find(gradient_type_attribute));
  return type == nullptr || is_partitioned_call(node) || *type == node.op ? "" : *type;
}

const Function* called_function(const Graph& library, const Node& node) {
  const auto* callee = std::get_if<FunctionName>(node.attributes.find("f"));
  return library.find_function(is_partitioned_call(node) && callee != nullptr ? callee->name : node.op);
}

std::string gradient_record_name(std::string_view type) { return "runnel_gradient_" + std::string(type); }

void add_saved_gradient(Graph& graph, std::string_view type, const SavedGradient& gradient) {
  Function record{gradient_record_name(type)};
  if (graph.find_function(record.name) != nullptr) return;
  std::vector<std::string> functions;
  std::vector<std::string> tensors;
  for (const SavedGradient::Capture& capture : gradient.captures) {
    functions.push_back(capture.function);
    tensors.push_back(capture.tensor);
  }
  // TensorFlow lets any node have attributes that start with "_".
  Node note{"gradient", "NoOp"};
  note.attributes.set("_function", FunctionName{gradient.function});
  note.attributes.set("_captured_from", std::move(functions));
  note.attributes.set("_captured_tensors", std::move(tensors));
  note.attributes.set("_result_counts", gradient.result_counts);
  record.body.add(std::move(note));
  graph.add_function(std::move(record));
}

std::optional<SavedGradient> find_saved_gradient(const Graph& graph, std::string_view type) {
  const Function* record = graph.find_function(gradient_record_name(type));
  const Node* note = record != nullptr ? record->body.find("gradient") : nullptr;
  if (note == nullptr) return std::nullopt;
  const Attributes& attributes = note->attributes;
  SavedGradient gradient{attributes.get<FunctionName>("_function").name, {}, attributes.get<Dims>("_result_counts")};
  const auto functions = attributes.get<std::vector<std::string>>("_captured_from");
  const auto tensors = attributes.get<std::vector<std::string>>("_captured_tensors");
  require(functions.size() == tensors.size(), "the function {} is damaged", quote(record->name));
  for (std::size_t i = 0; i < tensors.size(); ++i) gradient.captures.push_back({functions[i], tensors[i]});
  return gradient;
}

}  // namespace runnel::detail
