#pragma once

// New signatures for a loaded SavedModel, with the nodes, functions and variables that they need.

#include "saved_variables.hpp"
#include "serving_graph.hpp"

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace runnel::detail {

/// For each object, where each of its tensors goes in a checkpoint.
using SavedPlaces = std::multimap<const SessionObject*, std::vector<SavedTensor>>;

struct ModelChanges {
  /// The session's extended model, which has a source.
  const Model& model;
  const KernelTable& kernels;
  /// What the new signatures need of it.
  const ServingGraph& serving;
  /// The keys of the source's signatures that go, or that new ones replace.
  std::vector<std::string> removed;
};

/// The source's saved_model.pb with the changes. Adds the new objects to `places`, and gives `variables` the new object
/// graph. Nothing if the model is TensorFlow 2's, and a new signature needs state that no object of Python's stands
/// for.
std::optional<std::string> with_changes(std::string_view graph_file, const ModelChanges& changes, SavedPlaces& places,
                                        SavedVariables& variables);

}  // namespace runnel::detail
