#pragma once

#include <runnel/graph/graph.hpp>

#include <cstddef>
#include <map>
#include <string>
#include <vector>

namespace runnel::cli {

/// The nodes that some tensors are computed from, numbered so that each comes after its inputs. A tensor is "node" or
/// "node:index", and its node must be in the graph.
class Upstream {
 public:
  /// It goes no further back than the tensors that are `fed`.
  Upstream(const Graph& graph, const std::vector<std::string>& tensors, const std::vector<std::string>& fed);

  std::size_t size() const { return positions_.size(); }
  /// The number of a tensor's node. That of a fed tensor is 0.
  std::size_t position_of(const std::string& tensor) const;
  /// The tensors that have been computed once the node of this number has run, and that are still needed then. All
  /// later results follow from those and from the feeds.
  std::vector<std::string> alive_after(std::size_t position) const;

 private:
  const Graph* graph_;
  std::map<const Node*, std::size_t> positions_;
  std::map<std::string, std::size_t> last_readers_;  // by "node:index"
};

}  // namespace runnel::cli
