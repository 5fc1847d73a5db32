#pragma once

#include "../formats/tensorflow/meta_graph_writer.hpp"
#include "session_objects.hpp"

#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

namespace runnel::detail {

/// The part of a model that some signatures need, as a new graph.
struct ServingGraph {
  struct Object {
    const SessionObject* state;
    /// The node of the new graph that stands for it.
    std::string node;
    /// False if other nodes stand for the same object, through its shared name.
    bool has_one_node;
    bool is_trainable;
  };

  /// `prune_for_serving` leaves out the saver, which `add_saver` adds.
  SavedModelDef model;
  std::vector<Object> objects{};
  /// The path from which each file of assets/ is read.
  std::map<std::string, std::string> asset_paths{};
  /// The tensor of the model that each new placeholder stands for.
  std::map<std::string, std::string> cuts{};
  /// The nodes of the model and of its functions that were copied into the new graph.
  std::set<const Node*> originals{};
};

/// The signatures name their tensors as "node:index", and give the dtypes of their inputs.
ServingGraph prune_for_serving(const Model& model, const KernelTable& kernels, std::vector<SignatureDef> signatures,
                               std::span<const SessionObject> objects);

/// `wanted`, or that with a number if the graph has such a node.
inline std::string unused_name(const Graph& graph, const std::string& wanted) {
  std::string name = wanted;
  for (int number = 1; graph.find(name) != nullptr; ++number) name = detail::format("{}_{}", wanted, number);
  return name;
}

}  // namespace runnel::detail
