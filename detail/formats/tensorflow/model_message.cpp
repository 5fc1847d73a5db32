#include "model_message.hpp"

#include "../foreign_format.hpp"
#include "../protobuf/message.hpp"
#include "text_format.hpp"

#include <algorithm>

namespace runnel::detail {
namespace {

/// A binary model has a control character within its first few fields.
bool looks_like_text(std::string_view bytes) {
  return std::ranges::all_of(bytes.substr(0, 4096),
                             [](unsigned char c) { return c >= ' ' || (c >= '\t' && c <= '\r'); });
}

/// Empty if there is no such field, or if damage comes first.
std::string_view first_field(std::string_view bytes, std::uint32_t field) {
  try {
    for (Message message(bytes); message.next(); message.skip()) {
      if (message.field() == field) return message.bytes();
    }
  } catch (const std::exception&) {
    return {};
  }
  return {};
}

/// Where a node has the name of its op, the other messages that could be here have nothing, or a list.
bool holds_a_node(std::string_view graph) {
  const std::string_view node = first_field(graph, FieldsOf{Proto::graph}("node"));
  const std::string_view op = first_field(node, FieldsOf{Proto::node}("op"));
  return !op.empty() && op.front() != '\n';
}

bool holds_a_graph(std::string_view meta_graph) {
  return holds_a_node(first_field(meta_graph, FieldsOf{Proto::meta_graph}("graph_def")));
}

Proto type_of_binary(std::string_view bytes) {
  if (holds_a_node(bytes)) return Proto::graph;
  if (holds_a_graph(bytes)) return Proto::meta_graph;
  const bool starts_with_version_1 = bytes.starts_with("\x08\x01\x12");
  if (starts_with_version_1 || holds_a_graph(first_field(bytes, FieldsOf{Proto::saved_model}("meta_graphs")))) {
    return Proto::saved_model;
  }
  return Proto::graph;  // whose reader says what is wrong
}

}  // namespace

bool starts_binary_graph(std::string_view start) { return !looks_like_text(start) && holds_a_node(start); }

ModelMessage::ModelMessage(std::string_view bytes) : bytes_(bytes) {
  refuse_foreign_format(bytes);
  if (!looks_like_text(bytes)) {
    type_ = type_of_binary(bytes);
  } else if (const auto type = message_of_text(bytes, {Proto::graph, Proto::meta_graph, Proto::saved_model})) {
    type_ = *type;
    from_text_ = text_to_wire(bytes, type_);
  } else {
    // The first bytes of a truncated GraphDef can be all printable, but start with the tag of a node.
    require(bytes.starts_with('\n') && bytes.size() <= 512,
            "this is a text file, but not a TensorFlow model in text format; was the download a web page?");
  }
}

}  // namespace runnel::detail
