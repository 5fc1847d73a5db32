#pragma once

#include "../io/checkpoint.hpp"
#include "../io/model_files.hpp"
#include "../kernels/stores.hpp"

#include <runnel/executors/request.hpp>
#include <runnel/session/model.hpp>

#include <memory>
#include <optional>
#include <vector>

namespace runnel::detail {

/// All that a `Model` holds.
struct ModelParts {
  Graph graph;
  std::vector<SignatureDef> signatures{};
  std::shared_ptr<SharedWeights> weights = std::make_shared<SharedWeights>();
  std::shared_ptr<const Files> files{};
  std::shared_ptr<const Checkpoint> checkpoint{};
  /// What a new session runs first. Its one feed is the checkpoint's prefix. Without it, variables are restored by
  /// name.
  std::optional<Request> restore{};
  /// What it runs next.
  std::optional<Request> init{};

  /// What the checkpoint holds for a variable, which may be a part such as "w/part_1"; else no tensor.
  Tensor saved_value(const std::string& variable) const;
};

}  // namespace runnel::detail
