#pragma once

#include "file_policy.hpp"
#include "graph.hpp"
#include "runtime.hpp"

#include <tensorflow/c/eager/c_api.h>

#include <memory>
#include <shared_mutex>
#include <string>
#include <unordered_map>

struct TFE_TensorHandle {
  runnel::Tensor value;
};

struct TFE_Context {
  /// An op with its attributes and the dtypes of its inputs.
  struct PlannedOp {
    runnel::EagerOp op;
    std::size_t output_count;
    bool is_stateful;
    /// Whether it calls an imported function, which may then use the paths among its inputs.
    bool feeds_paths;
  };

  TFE_Context(const runnel::libtensorflow::Config& config, TFE_ContextDevicePlacementPolicy its_policy);

  /// Fails with NotFound if it is neither an op nor a function.
  const runnel::OpSchema& schema_of(std::string_view op) const;
  /// Null if no op has been planned under this key.
  std::shared_ptr<const PlannedOp> find(const std::string& key) const;
  std::shared_ptr<const PlannedOp> plan(const std::string& key, const runnel::OpSchema& schema, runnel::Node node,
                                        std::span<const runnel::DType> inputs);
  void forget_ops();

  TFE_ContextDevicePlacementPolicy policy;
  /// It has no node, only the functions that have been added.
  runnel::libtensorflow::GraphOwner library{new TF_Graph};
  runnel::libtensorflow::FilePolicy files;
  runnel::libtensorflow::Runtime runtime;

 private:
  mutable std::shared_mutex mutex_;  // guards the two members below
  std::unordered_map<std::string, std::shared_ptr<const PlannedOp>> ops_;
  /// Roughly the bytes of the ops that have no state, which are dropped when they have grown too many.
  std::size_t droppable_bytes_ = 0;
};
