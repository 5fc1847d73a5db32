#pragma once

#include <runnel/core/error.hpp>
#include <runnel/graph/attributes.hpp>

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace runnel {

/// One operation of a graph, as a GraphDef describes it.
struct Node {
  std::string name{};
  std::string op;
  /// "node" or "node:index" for each input, then "^node" for each node that must run first.
  std::vector<std::string> inputs{};
  Attributes attributes{};
  /// Where it asks to run, such as "/device:GPU:0". Any part of the name, or all of it, may be left out.
  std::string device{};
};

struct Function;

/// Nodes in any order. Nothing but the names is checked until a run needs a node, since real models carry dead
/// training and input nodes.
///
///     Graph graph;
///     graph.add({"x", "Placeholder", {}, {{"dtype", DType::float32}}});
///     graph.add({"y", "Relu", {"x"}});
class Graph {
 public:
  /// The GraphDef version of TensorFlow 2.19, which graphs built by hand follow.
  static constexpr int current_version = 2129;

  void add(Node node);
  /// Null if there is no such node.
  const Node* find(std::string_view name) const;
  /// In the order in which they were added. Adding one may move the others, so keep a position, and not an address.
  std::span<const Node> nodes() const { return nodes_; }
  /// Where a node is among `nodes()`, which stays so as the graph grows. Nothing if there is no such node.
  std::optional<std::size_t> position(std::string_view name) const;
  /// Takes back all nodes but the first `count`.
  void truncate(std::size_t count);

  /// The library, by name. `Function` is in <runnel/graph/function.hpp>.
  using Functions = std::map<std::string, std::shared_ptr<const Function>, std::less<>>;
  void add_function(Function function);
  /// The same for one that another graph has too, with no copy.
  void share_function(std::shared_ptr<const Function> function);
  void remove_function(std::string_view name);
  /// Null if there is no such function.
  const Function* find_function(std::string_view name) const;
  const Functions& functions() const { return functions_; }

  /// The GraphDef version of what wrote the graph. Up to 21, a Placeholder's scalar shape means an unknown shape.
  int producer_version() const { return producer_version_; }
  void set_producer_version(int version) { producer_version_ = version; }

 private:
  struct NameHash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  std::vector<Node> nodes_;
  std::unordered_map<std::string, std::size_t, NameHash, std::equal_to<>> positions_;
  Functions functions_;
  int producer_version_ = current_version;
};

namespace detail {

/// The parts of "node", "node:index" or "^node".
struct TensorName {
  static constexpr int control = -1;

  std::string_view node;
  int port = 0;

  static TensorName parse(std::string_view text);
};

/// "; did you mean ...?" with the nodes whose names are nearest to `name`, or nothing if none is near.
std::string suggest_names(const Graph& graph, std::string_view name);

}  // namespace detail
}  // namespace runnel
