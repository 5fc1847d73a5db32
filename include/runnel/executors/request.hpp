#pragma once

#include <runnel/core/limits.hpp>
#include <runnel/core/precision.hpp>
#include <runnel/core/tensor.hpp>

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace runnel {

struct Node;

/// A value for a tensor of the graph, named "node" or "node:index". Any tensor can be fed.
struct Feed {
  std::string name;
  Tensor value;
};

/// What a run is given, what it returns, and the nodes that it must run besides.
struct Request {
  std::vector<std::string> feeds{};
  std::vector<std::string> fetches{};
  std::vector<std::string> targets{};
};

struct Options {
  /// Whether to fold constants, merge common subexpressions and fuse steps. That may change rounding.
  bool optimize = true;
  /// If positive, the longest that any run may take, unless it has a timeout of its own.
  std::chrono::nanoseconds timeout{};
  /// Whether a node whose device is not there, or has no kernel for it, runs elsewhere. If not, the run fails.
  bool soft_placement = true;
  /// If set, it gives the device that each node asks for, in place of the node's own `device`.
  std::function<std::string(const Node&)> device_for{};
  /// If set, they replace those that the model was loaded with.
  std::optional<Limits> limits{};

  /// Below float32, products and convolutions by constant weights are faster and less exact. It needs `optimize`.
  Precision precision = Precision::float32;
};

}  // namespace runnel
