#pragma once

#include "../load_budget.hpp"

#include <runnel/graph/graph.hpp>

#include <filesystem>
#include <optional>

namespace runnel::detail {

/// Reads a large binary GraphDef a node at a time, so that the file is never in memory beside its constants. Nothing if
/// the file is anything else, or is not sound: reading it whole then tells what is wrong.
std::optional<Graph> read_graph_in_pieces(const std::filesystem::path& path, LoadBudget& budget);

}  // namespace runnel::detail
