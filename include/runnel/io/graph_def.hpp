#pragma once

#include <runnel/graph/graph.hpp>

#include <filesystem>
#include <string_view>

namespace runnel {

/// Reads a binary GraphDef. The graph keeps no reference to `bytes`. Fails with DataLoss if they are damaged, and
/// with InvalidArgument, naming the format, if they are something else that is known.
Graph parse_graph_def(std::string_view bytes);

/// The same from a file of any name.
Graph read_graph_def(const std::filesystem::path& path);

}  // namespace runnel
