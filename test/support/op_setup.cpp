#include "op_setup.hpp"

#include <runnel/testing/graphs.hpp>

#include <algorithm>
#include <set>
#include <variant>

namespace runnel::test {
namespace {

Index recorded_number(const Node& recorded, std::string_view name, Index if_absent) {
  const auto* number = std::get_if<Index>(recorded.attributes.find(name));
  return number != nullptr ? *number : if_absent;
}

/// One of the kind that the op takes. It is set to `value` before the op runs, and read afterwards.
std::string add_operand_variable(Graph& graph, const std::string& op, const std::string& value, DType dtype,
                                 const PartialShape& shape) {
  std::string name = value + "/variable";
  const bool is_resource = op.starts_with("Resource");
  graph.add({name, is_resource ? "VarHandleOp" : "VariableV2", {}, {{"dtype", dtype}, {"shape", shape}}});
  graph.add({value + "/assign", is_resource ? "AssignVariableOp" : "Assign", {name, value}});
  graph.add({value + "/read", is_resource ? "ReadVariableOp" : "Identity", {name, "^tested"}, {{"dtype", dtype}}});
  return name;
}

}  // namespace

std::string_view to_string(Inputs inputs) {
  switch (inputs) {
    case Inputs::unknown_shapes: return "fed, of unknown shapes";
    case Inputs::known_ranks: return "fed, of known ranks";
    case Inputs::known_shapes: return "fed, of known shapes";
    case Inputs::first_fed: return "constant but for the first";
    default: return "constant";
  }
}

OpSetup set_up_op(const Node& recorded, Inputs inputs) {
  const Index variables = recorded_number(recorded, "_variables", 0);
  OpSetup setup;
  Node tested{"tested", recorded.op};
  for (const auto& [name, value] : recorded.attributes) {
    if (!name.starts_with('_')) tested.attributes.set(name, value);
  }
  std::vector<std::string> assignments;
  for (const Tensor& input : numbered_tensors(recorded, "_in")) {
    const bool is_fed = inputs != Inputs::constant && (inputs != Inputs::first_fed || tested.inputs.empty());
    const std::string name = detail::format("input{}", tested.inputs.size());
    PartialShape shape = inputs == Inputs::known_shapes ? input.shape() : PartialShape::of_rank(input.shape().rank());
    if (inputs == Inputs::unknown_shapes) shape = PartialShape::unknown();
    setup.graph.add(is_fed ? testing::placeholder(name, shape, input.dtype()) : testing::constant(name, input));
    if (is_fed) setup.feeds.push_back({name, input});
    const bool is_variable = std::ssize(tested.inputs) < variables;
    tested.inputs.push_back(is_variable ? add_operand_variable(setup.graph, tested.op, name, input.dtype(), shape)
                                        : name);
    if (is_variable) assignments.push_back(detail::format("^{}/assign", name));
  }
  tested.inputs.insert(tested.inputs.end(), assignments.begin(), assignments.end());
  setup.graph.add(tested);
  const Index runs = std::max<Index>(recorded_number(recorded, "_runs", 1), 1);
  const Index outputs = std::ssize(numbered_tensors(recorded, "_out")) / runs;
  for (Index output = 0; output < outputs; ++output) {
    const std::string value = detail::format(variables > 0 ? "input{}/read" : "tested:{}", output);
    const std::string shape = detail::format("shape{}", output);
    setup.graph.add({shape, "Shape", {value}, {{"out_type", DType::int64}}});
    setup.fetches.insert(setup.fetches.end(), {value, shape});
  }
  return setup;
}

std::vector<Tensor> numbered_tensors(const Node& recorded, std::string_view prefix) {
  std::vector<Tensor> tensors;
  while (const auto* tensor =
             std::get_if<Tensor>(recorded.attributes.find(detail::format("{}{}", prefix, tensors.size())))) {
    tensors.push_back(*tensor);
  }
  return tensors;
}

std::vector<Node> recorded_in(const std::filesystem::path& folder) {
  std::vector<Node> nodes;
  for (const auto& file : std::set<std::filesystem::path>(std::filesystem::directory_iterator(folder), {})) {
    const Graph recording = read_graph_def(file);
    nodes.insert(nodes.end(), recording.nodes().begin(), recording.nodes().end());
  }
  return nodes;
}

}  // namespace runnel::test
