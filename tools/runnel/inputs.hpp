#pragma once

#include <runnel/executors/shape_refiner.hpp>
#include <runnel/runnel.hpp>

#include <optional>
#include <string>
#include <vector>

namespace runnel::cli {

/// What a model takes, by the names that a session knows. The model must outlive it.
class Inputs {
 public:
  /// An empty key is the default signature.
  Inputs(const Model& model, const std::string& signature_key);

  /// The signature's keys, or else the placeholders.
  std::vector<std::string> names() const;
  bool knows(const std::string& name) const;
  /// Of any tensor that can be fed. Its dtype is invalid and its shape unknown where the graph does not tell them.
  TensorInfo describe(const std::string& name) const;

 private:
  const Model* model_;
  const SignatureDef* signature_;
  mutable std::optional<ShapeRefiner<>> refiner_;  // made when it is first needed
};

}  // namespace runnel::cli
