#pragma once

#include "../parsed_model.hpp"

#include <string>
#include <string_view>
#include <vector>

namespace runnel::detail {

/// Reads a GraphDef, a MetaGraphDef or a SavedModel, binary or text. Of several graphs it takes the one with exactly
/// the tags; without tags, the one tagged "serve", or else the only one.
ParsedModel read_tensorflow_model(std::string_view bytes, const ReadOptions& options);

/// Fails if there are any, since a GraphDef has none to choose by.
void refuse_tags_of_graph_def(const std::vector<std::string>& tags);

}  // namespace runnel::detail
