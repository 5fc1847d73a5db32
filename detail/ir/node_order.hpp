#pragma once

// Sorts the nodes of a graph topologically, and finds its TensorFlow 1 loops.

#include <runnel/graph/graph.hpp>
#include <runnel/ops/op.hpp>

#include <cstddef>
#include <span>
#include <vector>

namespace runnel::detail {

using NodeId = std::size_t;

/// The nodes that some roots need, each after its inputs. A TensorFlow 1 loop, from its Enter nodes to its Exit nodes,
/// is a frame, which stands as one item in the frame around it.
struct NodeOrder {
  struct Item {
    bool is_frame = false;
    std::size_t id = 0;  // a node's id, or a position in `frames`
  };

  struct Frame {
    std::string name;
    std::size_t parent = 0;
    std::vector<NodeId> enters{};  // the Enter nodes are items of the parent frame
    std::vector<Item> items{};
  };

  std::vector<Frame> frames;  // the outermost first
};

/// What `order_nodes` needs to know about a graph.
struct NodeLinks {
  std::span<const Node> nodes;
  FunctionRef<Role(NodeId)> role;
  /// Returns the nodes that a node waits for, without those that are fed or lowered already.
  FunctionRef<std::vector<NodeId>(NodeId)> inputs;
};

/// The `roots` must lie outside all loops; `extra_roots` may lie anywhere.
NodeOrder order_nodes(const NodeLinks& links, std::span<const NodeId> roots, std::span<const NodeId> extra_roots);

}  // namespace runnel::detail
