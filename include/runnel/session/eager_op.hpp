#pragma once

#include <runnel/core/tensor.hpp>
#include <runnel/executors/run_options.hpp>

#include <memory>
#include <span>
#include <utility>
#include <vector>

namespace runnel {

class AnySession;

namespace detail {
struct EagerPlan;
}  // namespace detail

/// One op, to run at once on tensors of any shapes. Unlike a run of a graph, it takes and gives resources and variants.
/// Copies share the op's state, such as its random stream. Any number of threads may run one, and it keeps its session
/// alive.
///
///     const EagerOp add = session.eager_op({.op = "AddV2"}, std::array{DType::float32, DType::float32}, 1);
///     const Tensor sum = add.run(std::array{x, y})[0];
class EagerOp {
 public:
  std::vector<Tensor> run(std::span<const Tensor> inputs, const RunOptions& options = {}) const;

 private:
  friend class AnySession;

  explicit EagerOp(std::shared_ptr<detail::EagerPlan> plan) : plan_(std::move(plan)) {}

  std::shared_ptr<detail::EagerPlan> plan_;
};

}  // namespace runnel
