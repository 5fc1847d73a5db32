#pragma once

#include <runnel/executors/request.hpp>
#include <runnel/session/model.hpp>

#include <string>
#include <vector>

namespace runnel::detail::rpc {

/// A run that restores a model's variables from feeds, so that the server needs none of its files.
struct Restoring {
  /// The model's, with what the run needs besides.
  Graph graph;
  std::vector<Feed> feeds{};
  /// None if the model has no checkpoint.
  std::vector<std::string> targets{};
};

Restoring restoring_of(const Model& model);

}  // namespace runnel::detail::rpc
