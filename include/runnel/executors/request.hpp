#pragma once

#include <runnel/core/limits.hpp>
#include <runnel/core/precision.hpp>
#include <runnel/core/tensor.hpp>

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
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

/// A file that a node asks for, and that the model's own permissions do not cover.
struct FileUse {
  std::string_view function;  ///< the one whose body has the node; empty for a node of the graph itself
  std::string_view node;
  std::string_view path;       ///< as the node gives it
  std::string_view real_path;  ///< absolute, with every link followed
  bool writes;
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

  /// If false, a feed need not have the shape that its placeholder declares. The plan is then made for what is fed.
  bool checks_feed_shapes = true;
  /// If set, it decides about the files that the model may not use otherwise: it returns to allow one, and throws to
  /// refuse it. Any thread that works for the session may call it.
  std::function<void(const FileUse&)> check_file{};
};

}  // namespace runnel
