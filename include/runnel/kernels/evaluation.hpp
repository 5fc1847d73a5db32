#pragma once

#include <runnel/core/tensor.hpp>
#include <runnel/detail/kernels/evaluation_internals.hpp>
#include <runnel/kernels/binding.hpp>
#include <runnel/ops/inference.hpp>

namespace runnel {

class Evaluation;

namespace detail {
inline const EvaluationInternals& internals(const Evaluation& op);

/// A tensor that counts against the session's limits. A large one reuses the memory of an earlier run.
Tensor uninitialized_result(const Evaluation& op, DType dtype, Shape shape);
}  // namespace detail

/// What a kernel sees if it has `compute` in place of `bind`. That suits an op whose result must be computed before its
/// shape is known, such as Unique. The op's shape rule has accepted the inputs.
///
///     static std::vector<Tensor> compute(const Evaluation& op);
///
/// It returns new tensors, or its inputs unchanged.
class Evaluation : public detail::NodeView {
 public:
  Evaluation(const detail::Operands& operands, const detail::BindEnvironment& environment, StopCheck stop)
      : NodeView(operands), internals_(operands, environment.files), stop_(stop) {}

  const Tensor& input(int index) const { return input_fact(index).value; }
  DType output_dtype(int output = 0) const { return output_fact(output).dtype; }

  /// Lets a cancellation or a timeout end a loop that can take long.
  StopCheck stop_check() const { return stop_; }

 private:
  friend const detail::EvaluationInternals& detail::internals(const Evaluation& op);

  detail::EvaluationInternals internals_;
  StopCheck stop_;
};

inline const detail::EvaluationInternals& detail::internals(const Evaluation& op) { return op.internals_; }

}  // namespace runnel
