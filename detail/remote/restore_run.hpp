#pragma once

#include <runnel/executors/request.hpp>
#include <runnel/session/model.hpp>

#include <string>
#include <vector>

namespace runnel::detail::rpc {

/// A run that restores a model's variables from feeds, so that the server needs none of its files.
struct RestoreRun {
  /// The model's graph, with the nodes that this run needs besides.
  Graph graph;
  std::vector<Feed> feeds{};
  /// It is empty if the model has no checkpoint.
  std::vector<std::string> targets{};
};

RestoreRun restore_run_of(const Model& model);

}  // namespace runnel::detail::rpc
