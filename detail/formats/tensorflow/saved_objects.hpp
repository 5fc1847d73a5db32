#pragma once

#include <runnel/graph/graph.hpp>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace runnel::detail {

/// What a MetaGraphDef says about training: which variables are trainable, and where its custom gradients are.
/// TensorFlow 2 says both in terms of its objects, which have to be matched with the graph's nodes.
class SavedObjects {
 public:
  SavedObjects() = default;
  /// `collection` is TensorFlow 1's collection of trainable variables, if there is one. The bytes must outlive this.
  SavedObjects(std::string_view meta_graph, std::string_view collection);

  /// The variable nodes that the root object lists as `trainable_variables`, if it has such a list. Otherwise those of
  /// the collection, and those whose flag is set. Keras leaves the flag set when it freezes a layer.
  std::vector<std::string> trainable_nodes(const Graph& graph) const;

  /// Records each custom gradient in the graph, for `find_saved_gradient`.
  void add_gradients(Graph& graph) const;

 private:
  struct Object {
    enum class Kind : std::uint8_t { other, variable, constant, captured_tensor };

    Kind kind = Kind::other;
    std::string_view name{};      // a variable's own, a constant's node, or a captured tensor
    std::string_view function{};  // which has the captured tensor
    bool is_trainable = false;
  };

  struct Gradient {
    std::string_view type;
    Dims result_counts{};
  };

  /// The node that stands for an object.
  struct Match {
    Index object;
    const Node* node;
  };

  static Object parse_object(std::string_view bytes);
  void read_trainable_list(const std::vector<std::string_view>& objects);
  void read_functions(std::string_view object_graph, std::string_view graph_def);
  bool is_object(Index number) const { return number >= 0 && number < std::ssize(objects_); }
  std::vector<Match> matches_by_calls(const Graph& graph) const;
  std::vector<Match> matches(const Graph& graph) const;

  std::vector<std::string_view> collection_;
  std::vector<Object> objects_;
  std::optional<Dims> trainable_list_;
  std::map<std::string_view, Dims> captured_objects_;  // by function; they are its last arguments
  std::map<std::string_view, Gradient> gradients_;     // by function
};

}  // namespace runnel::detail
