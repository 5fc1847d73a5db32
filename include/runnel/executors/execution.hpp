#pragma once

#include <runnel/core/function_ref.hpp>
#include <runnel/core/tensor.hpp>
#include <runnel/devices/cpu.hpp>
#include <runnel/kernels/launch.hpp>

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

namespace runnel {
namespace detail {

class Plan;
class Workspace;

/// A step with nothing left to decide.
struct ReadyStep {
  Launch launch;
  std::size_t first_operand = 0;
  std::size_t scratch_offset = 0;
  int input_count = 0;
};

/// The feed at each position of the plan's request.
using FeedAt = FunctionRef<const Tensor&(std::size_t)>;

}  // namespace detail

/// One run in progress, as an executor sees it: numbered steps, ready to go. Steps share memory on the assumption that
/// each starts after the one before it has ended.
class Execution {
 public:
  Execution(std::shared_ptr<detail::Plan> plan, detail::FeedAt feeds, detail::CpuRef device);
  Execution(const Execution&) = delete;
  Execution(Execution&&) = delete;
  Execution& operator=(const Execution&) = delete;
  Execution& operator=(Execution&&) = delete;
  ~Execution();

  std::size_t step_count() const { return steps_.size(); }
  /// The node whose result the step gives; for fused nodes, the first.
  std::string_view node_name(std::size_t step) const;

  void run_step(std::size_t step) {
    if (step != steps_done_ || step >= steps_.size()) [[unlikely]] {
      refuse_step(step);
    }
    const detail::ReadyStep& ready = steps_[step];
    try {
      ready.launch(Call(operands_ + ready.first_operand, ready.input_count, arena_ + ready.scratch_offset, context_));
    } catch (...) {
      rethrow_from(step);
    }
    steps_done_ = step + 1;
  }

  /// The fetches, once every step has run.
  std::vector<Tensor> finish();

 private:
  [[noreturn]] void refuse_step(std::size_t step) const;
  [[noreturn]] void rethrow_from(std::size_t step) const;

  std::shared_ptr<detail::Plan> plan_;
  std::unique_ptr<detail::Workspace> workspace_;
  detail::RunContext context_;
  std::span<const detail::ReadyStep> steps_;
  void* const* operands_ = nullptr;
  std::byte* arena_ = nullptr;
  std::size_t steps_done_ = 0;
};

/// An executor only says when and where each step runs; the device runs it.
template <class Executor>
concept ExecutorPolicy = requires(const Executor& executor, Execution& execution) { executor.execute(execution); };

}  // namespace runnel
