// Runnel reads and writes whole GraphDefs and AttrValues, so the smaller messages travel inside those.

#include "protos.hpp"

#include <runnel/io/graph_def.hpp>

namespace runnel::libtensorflow {
namespace {

using detail::bytes_field;
using detail::FieldsOf;
using detail::MessageWriter;
using detail::Proto;

constexpr FieldsOf graph_field{Proto::graph};
constexpr std::uint32_t library_function_field = FieldsOf{Proto::library}("function");
constexpr std::uint32_t attr_shape_field = FieldsOf{Proto::attr_value}("shape");

}  // namespace

Graph graph_from_proto(std::string_view graph_def) {
  return reading("a GraphDef", [&] {
    if (!detail::repeated_field(graph_def, graph_field("node")).empty()) return parse_binary_graph_def(graph_def);
    const std::string filler = MessageWriter().bytes(graph_field("node"), node_proto({"filler", "NoOp"})).finish();
    Graph graph = parse_binary_graph_def(filler + std::string(graph_def));
    graph.truncate(0);
    return graph;
  });
}

std::string versions_proto(const Graph& graph) {
  return MessageWriter().integer(FieldsOf{Proto::versions}("producer"), graph.producer_version()).finish();
}

std::string node_proto(const Node& node) {
  Graph graph;
  graph.add(node);
  return std::string(bytes_field(serialize_graph_def(graph), graph_field("node")));
}

std::shared_ptr<const Function> function_from_proto(std::string_view function_def) {
  const std::string library = MessageWriter().bytes(library_function_field, function_def).finish();
  const std::string graph_def = MessageWriter()
                                    .bytes(graph_field("library"), library)
                                    .bytes(graph_field("versions"), versions_proto(Graph()))
                                    .finish();
  return graph_from_proto(graph_def).functions().begin()->second;
}

std::string function_proto(const std::shared_ptr<const Function>& function) {
  Graph graph;
  graph.share_function(function);
  return std::string(
      bytes_field(bytes_field(serialize_graph_def(graph), graph_field("library")), library_function_field));
}

Attribute attribute_from_proto(std::string_view attr_value) {
  return reading("an AttrValue", [&] { return parse_attr_value(attr_value); });
}

PartialShape shape_from_proto(std::string_view tensor_shape) {
  const std::string attr_value = MessageWriter().bytes(attr_shape_field, tensor_shape).finish();
  return reading("a TensorShapeProto", [&] { return std::get<PartialShape>(parse_attr_value(attr_value)); });
}

std::string shape_proto(const PartialShape& shape) {
  return std::string(bytes_field(serialize_attr_value(shape), attr_shape_field));
}

}  // namespace runnel::libtensorflow
