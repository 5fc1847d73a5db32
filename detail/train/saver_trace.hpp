#pragma once

// Only a model's saver knows under which key of the checkpoint each variable is. It is read, and not run, since it may
// need ops that the session lacks.

#include <runnel/graph/graph.hpp>

#include <string>
#include <vector>

namespace runnel::detail {

/// A tensor of a checkpoint, or a part of one.
struct SavedTensor {
  std::string key;
  std::string slice{};  // empty, or like "4 6 0,2:-"

  bool operator==(const SavedTensor&) const = default;
  bool operator<(const SavedTensor& other) const { return key != other.key ? key < other.key : slice < other.slice; }
};

/// A node that gives a variable its value, or a table its entries.
struct SaverAssignment {
  std::string op;
  /// The node of the variable or the table.
  const Node* object;
  /// One for each of the object's tensors. None unless they all come from the checkpoint unchanged.
  std::vector<SavedTensor> sources;
};

/// The assignments that run with `target`, in the graph and in the functions that it calls. None if there is no such
/// node.
std::vector<SaverAssignment> assignments_of(const Graph& graph, const std::string& target);

}  // namespace runnel::detail
