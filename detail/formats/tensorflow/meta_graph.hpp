#pragma once

#include "model_message.hpp"
#include "saved_objects.hpp"

#include <runnel/graph/graph.hpp>
#include <runnel/graph/signature_def.hpp>

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace runnel::detail {

/// What a MetaGraphDef says. For a GraphDef, only `graph` is set.
struct MetaGraph {
  std::string_view graph;  // in the wire format, within the message
  std::vector<SignatureDef> signatures{};
  /// The file name in assets/ of each node that stands for one.
  std::map<std::string, std::string> assets{};
  std::string checkpoint_tensor{};
  std::string restore_node{};
  std::string init_node{};
  /// Without an init node, the initialisers of TensorFlow 1's tables and local variables.
  std::vector<std::string> local_initializers{};
  /// Whether TensorFlow 2 wrote it. Its saver then knows a variable by its place among objects, and not by its name.
  bool has_objects = false;
  SavedObjects objects{};
};

/// The one with exactly these tags. Without tags, the one tagged "serve", or else the only one.
MetaGraph select_meta_graph(const ModelMessage& message, const std::vector<std::string>& tags);

/// `{"a", "b"}`, for a message.
template <class Range, class Projection = std::identity>
std::string quote_each(const Range& items, Projection name_of = {}) {
  std::vector<std::string> quoted;
  quoted.reserve(items.size());
  for (const auto& item : items) quoted.push_back(quote(std::invoke(name_of, item)));
  return '{' + join(quoted) + '}';
}

}  // namespace runnel::detail
