#pragma once

#include <runnel/core/tensor.hpp>
#include <runnel/detail/ops/node_view.hpp>
#include <runnel/kernels/binding.hpp>
#include <runnel/ops/inference.hpp>

#include <memory>

namespace runnel {

class Evaluation;

namespace detail {
inline const NodeInternals& internals(const Evaluation& op);

/// A tensor that counts against the session's limits. A large one reuses the memory of an earlier run.
Tensor uninitialized_result(const Evaluation& op, DType dtype, Shape shape);

class Files;
/// The files that the node may use. It is null if it may use none.
std::shared_ptr<const Files> files_of(const Evaluation& op);
}  // namespace detail

/// What a kernel sees if it has `compute` in place of `bind`. That suits an op whose result must be computed before its
/// shape is known, such as Unique. The op's shape rule has accepted the inputs.
///
///     static std::vector<Tensor> compute(const Evaluation& op);
///
/// It returns new tensors, or its inputs unchanged.
class Evaluation : public detail::NodeView {
 public:
  Evaluation(const detail::Operands& operands, StopCheck stop)
      : NodeView(operands), internals_(operands), stop_(stop) {}

  const Tensor& input(int index) const { return input_fact(index).value; }
  DType output_dtype(int output = 0) const { return output_fact(output).dtype; }

  /// Lets a cancellation or a timeout end a loop that can take long.
  StopCheck stop_check() const { return stop_; }

 private:
  friend const detail::NodeInternals& detail::internals(const Evaluation& op);

  detail::NodeInternals internals_;
  StopCheck stop_;
};

inline const detail::NodeInternals& detail::internals(const Evaluation& op) { return op.internals_; }

}  // namespace runnel
