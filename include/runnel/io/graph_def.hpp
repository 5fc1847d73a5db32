#pragma once

#include <runnel/core/limits.hpp>
#include <runnel/graph/graph.hpp>

#include <filesystem>
#include <string>
#include <string_view>

namespace runnel {

/// Reads a GraphDef, binary or text. The graph keeps no reference to `bytes`. Fails with DataLoss if binary bytes are
/// damaged, and with InvalidArgument at a line of bad text or, naming the format, if they are something else.
Graph parse_graph_def(std::string_view bytes, const Limits& limits = {});

/// The same for a binary one alone, which leaves the reader of text out of a program.
Graph parse_binary_graph_def(std::string_view bytes, const Limits& limits = {});

/// The same from a file of any name.
Graph read_graph_def(const std::filesystem::path& path, const Limits& limits = {});

/// The graph and its functions as a binary GraphDef, which TensorFlow can import.
std::string serialize_graph_def(const Graph& graph);
void write_graph_def(const std::filesystem::path& path, const Graph& graph);

/// One attribute from a binary AttrValue, and back. Damaged bytes are DataLoss.
Attribute parse_attr_value(std::string_view bytes, const Limits& limits = {});
std::string serialize_attr_value(const Attribute& value);

}  // namespace runnel
