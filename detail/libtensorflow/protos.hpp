#pragma once

// The protobuf messages that pass through the C API. Damaged ones are InvalidArgument.

#include "../formats/protobuf/message.hpp"
#include "../formats/protobuf/message_writer.hpp"

#include <runnel/graph/function.hpp>
#include <runnel/graph/graph.hpp>

#include <memory>
#include <string>
#include <string_view>

namespace runnel::libtensorflow {

/// Returns what `read` does. `what` is like "a GraphDef".
template <class Read>
auto reading(std::string_view what, const Read& read) {
  try {
    return read();
  } catch (const protozero::exception& problem) {
    fail(Code::invalid_argument, "the bytes are not {}: {}", what, problem.what());
  } catch (const Error& error) {
    if (error.code() != Code::data_loss) throw;
    fail(Code::invalid_argument, "the bytes are not {}: {}", what, error.message());
  }
}

/// It may have no node.
Graph graph_from_proto(std::string_view graph_def);
std::string versions_proto(const Graph& graph);
std::string node_proto(const Node& node);

std::shared_ptr<const Function> function_from_proto(std::string_view function_def);
std::string function_proto(const std::shared_ptr<const Function>& function);

Attribute attribute_from_proto(std::string_view attr_value);
PartialShape shape_from_proto(std::string_view tensor_shape);
std::string shape_proto(const PartialShape& shape);

}  // namespace runnel::libtensorflow
