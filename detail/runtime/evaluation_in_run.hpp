#pragma once

#include "operation.hpp"

#include <runnel/kernels/evaluation.hpp>

namespace runnel::detail {

/// The actual type of every `Evaluation`. The kernels of input pipelines cast to it, since they need more of their run
/// than the public class shows.
struct EvaluationInRun : Evaluation {
  static const EvaluationInRun& of(const Evaluation& op) { return static_cast<const EvaluationInRun&>(op); }

  const Operation& operation;
  const RunContext& context;
  const BindEnvironment& environment;
};

}  // namespace runnel::detail
