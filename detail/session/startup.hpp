#pragma once

// What a new session of a loaded model runs before anything else.

#include "../ir/lowering.hpp"
#include "model_parts.hpp"
#include "unavailable_resources.hpp"

#include <set>
#include <string>
#include <vector>

namespace runnel::detail {

/// Gives a model that has no init op the one that TensorFlow runs in its place, which groups these nodes. Those that
/// need a feed are left for the host to run.
void add_default_init(const std::vector<std::string>& initializers, ModelParts& parts);

/// Runs the model's restore op and its init op, as far as the session's kernels can.
void restore_and_initialize(const SessionState& session);

/// Finds out what a session of the model would lack, without running anything. The arguments must outlive it.
class DryRun {
 public:
  /// The observers also see the nodes that start the session.
  DryRun(const Model& model, const KernelTable& kernels, const LoweringObservers& observers = {});

  /// The ops that the request needs and the kernels lack, sorted. They include those that it takes to start the session
  /// and to fill the request's variables and tables. The request names tensors, and not the keys of a signature.
  std::vector<std::string> missing_ops(const Request& request);
  /// The dtypes that the request needs in any of its branches, and that are not implemented.
  std::vector<std::string> missing_dtypes(const Request& request);
  /// Fails if each run would, as for a variable of a dtype that is not implemented.
  void require_runnable(const Request& request);

 private:
  Program pruned_program(const Request& request);

  const Graph* graph_;
  const KernelTable* kernels_;
  LoweringObservers observers_;
  KernelStates states_;
  UnavailableResources unavailable_;
  std::set<std::string> missing_at_start_;
};

}  // namespace runnel::detail
