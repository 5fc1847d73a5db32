#pragma once

#include <runnel/detail/ops/node_view.hpp>

namespace runnel::detail {

class Files;

/// What `internals(op)` gives Runnel's own kernels for an `Evaluation`.
class EvaluationInternals : public NodeInternals {
 public:
  EvaluationInternals(const Operands& operands, const Files* files) : NodeInternals(operands), files_(files) {}

  /// The files that the model may use. It is null if the model may use none.
  const Files* files() const { return files_; }

 private:
  const Files* files_;
};

}  // namespace runnel::detail
