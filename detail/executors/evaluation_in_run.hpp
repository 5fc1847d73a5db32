#pragma once

#include "../ir/detached_function.hpp"
#include "../runtime/operation.hpp"

#include <runnel/kernels/evaluation.hpp>

namespace runnel::detail {

/// What every `Evaluation` really is. The kernels of input pipelines need more of their run than the public class
/// shows.
struct EvaluationInRun : Evaluation {
  static const EvaluationInRun& of(const Evaluation& op) { return static_cast<const EvaluationInRun&>(op); }

  /// The function that the node names.
  DetachedFunction::Caller function() const {
    require(operation.function != nullptr, "it has no attribute that names a function");
    return operation.function->caller(environment, *context.control);
  }

  const Operation& operation;
  const RunContext& context;
  const BindEnvironment& environment;
};

}  // namespace runnel::detail
