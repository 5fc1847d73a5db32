#pragma once

#include <runnel/core/tensor.hpp>
#include <runnel/kernels/binding.hpp>
#include <runnel/ops/inference.hpp>

namespace runnel {

/// What a kernel sees if it has `compute` in place of `bind`. That suits an op whose result must be computed before its
/// shape is known, such as Unique. The op's shape rule has accepted the inputs.
///
///     static std::vector<Tensor> compute(const Evaluation& op);
///
/// It returns new tensors, or its inputs unchanged.
class Evaluation : public detail::NodeView {
 public:
  Evaluation(const detail::Operands& operands, const detail::BindEnvironment& environment, StopCheck stop)
      : NodeView(operands), environment_(environment), stop_(stop) {}

  const Tensor& input(int index) const { return input_fact(index).value; }
  DType output_dtype(int output = 0) const { return output_fact(output).dtype; }

  /// For a loop that can take long.
  StopCheck stop_check() const { return stop_; }

  /// The files that the model may use; null if it may use none.
  const detail::Files* files() const { return environment_.files; }

 private:
  detail::BindEnvironment environment_;
  StopCheck stop_;
};

}  // namespace runnel
