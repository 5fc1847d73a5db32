#pragma once

#include <runnel/graph/graph.hpp>

#include <filesystem>
#include <memory>

namespace runnel {
namespace detail {
class SharedWeights;
class SessionState;
}  // namespace detail

/// A graph that will not change, and the weights that its sessions have packed. Copies share both.
class Model {
 public:
  explicit Model(Graph graph);

  const Graph& graph() const { return *graph_; }

 private:
  friend class detail::SessionState;

  std::shared_ptr<const Graph> graph_;
  std::shared_ptr<detail::SharedWeights> weights_;
};

/// Reads a frozen GraphDef, whatever the file is called. The file is not used again.
Model load_model(const std::filesystem::path& path);

}  // namespace runnel
