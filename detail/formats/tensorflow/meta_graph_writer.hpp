#pragma once

#include <runnel/graph/graph.hpp>
#include <runnel/graph/signature_def.hpp>

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace runnel::detail {

/// What a saved_model.pb says, in TensorFlow 1's form. All the names are of nodes.
struct SavedModelDef {
  struct Saver {
    std::string prefix;
    std::string save;
    std::string restore;
  };

  /// What TensorFlow needs to make a Python object of a variable.
  struct Variable {
    std::string node;
    std::string initializer;
    std::string reader;
    bool is_resource;
    bool is_trainable;
  };

  Graph graph;
  std::vector<SignatureDef> signatures{};
  std::optional<Saver> saver{};
  std::vector<Variable> variables{};
  /// The file name in assets/ of each node that stands for one.
  std::map<std::string, std::string> assets{};
  std::string init_node{};
  /// What a loader runs for a model that has no init node.
  std::vector<std::string> table_initializers{};

  /// A SavedModel whose one MetaGraph has the tag "serve".
  std::string serialize() const;
  /// That MetaGraph with this one's functions, signatures, variables and saver, and its nodes from `first_node` on.
  std::string add_to(std::string_view meta_graph, std::size_t first_node) const;
};

/// Whether the MetaGraph began as one of `serialize`. TensorFlow's own say which version wrote them, and list their
/// ops.
bool is_written_by_runnel(std::string_view meta_graph);

}  // namespace runnel::detail
