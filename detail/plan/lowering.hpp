#pragma once

#include "../ops/signature.hpp"
#include "program.hpp"

#include <runnel/executors/request.hpp>
#include <runnel/graph/graph.hpp>

#include <cstdint>
#include <map>
#include <string_view>
#include <utility>
#include <vector>

namespace runnel::detail {

/// Prunes a graph to what the request needs, and checks that part: names, cycles, ops, attributes and dtypes.
Program lower(const Graph& graph, const Request& request, const KernelTable& kernels);

/// Turns nodes into the steps of a program, as they are asked for.
class Lowering {
 public:
  enum class Purpose : std::uint8_t {
    running,
    /// Placeholders and the outputs of unknown ops are values of which little is known; control edges are ignored.
    inspecting,
  };

  Lowering(const Graph& graph, const KernelTable& kernels, Purpose purpose, Program& program);

  /// Cuts the graph at a tensor. Feeds come before everything else.
  ValueId feed(std::string_view name);

  /// Lowers all that the fetches and targets need, and returns the fetches' values.
  std::vector<ValueId> request(std::span<const std::string> fetches, std::span<const std::string> targets);

 private:
  using NodeId = std::size_t;
  using Edge = std::pair<NodeId, int>;  // a node and a port
  enum class Visit : std::uint8_t { not_yet, in_progress, done };

  struct LoweredNode {
    Visit visit = Visit::not_yet;
    std::vector<ValueId> outputs;
    StepId step = none;  // what to pin if the node has to run
  };

  /// What stands in the way of a run. It is all collected, so that it can be reported at once.
  struct Obstacles {
    std::map<std::string_view, std::vector<NodeId>> unknown_ops;
    std::vector<NodeId> unfed;
    const Node* on_cycle = nullptr;
  };

  const Node& node(NodeId id) const { return graph_->nodes()[id]; }
  Edge resolve(std::string_view name, std::string_view what, Code code = Code::invalid_argument) const;
  Edge resolve_tensor(std::string_view name, std::string_view what) const;
  Edge resolve_input(const Node& consumer, std::string_view name) const;
  bool is_cut(Edge edge);
  Fact declared_fact(Edge edge);

  void collect(Edge root, std::vector<NodeId>& order, Obstacles& obstacles);
  void report(const Obstacles& obstacles) const;

  void build(NodeId id);
  ValueId value_of(Edge edge) const;
  void pin(NodeId id);
  const Signature& signature(const KernelEntry& kernel);

  const Graph* graph_;
  const KernelTable* kernels_;
  Purpose purpose_;
  Program* program_;
  std::vector<LoweredNode> nodes_;
  std::map<Edge, ValueId> cuts_;
  std::map<const KernelEntry*, Signature> signatures_;
};

}  // namespace runnel::detail
