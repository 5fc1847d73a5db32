#include <runnel/detail/kernels/pipeline_access.hpp>

#include "../executors/function_caller.hpp"
#include "../kernels/random_positions.hpp"
#include "../runtime/run_control.hpp"
#include "../runtime/weight_cache.hpp"
#include "pipeline_iterator.hpp"
#include "stage.hpp"

#include <runnel/detail/kernels/runtime_access.hpp>

#include <algorithm>
#include <utility>

namespace runnel::detail {
namespace {

const RunControl& control_of(const Evaluation& op) { return *EvaluationInRun::of(op).context.control; }

KernelStates& session_states_of(const Evaluation& op) { return EvaluationInRun::of(op).environment.cache->states(); }

}  // namespace

std::size_t bytes_of_pipeline(const Stage& last) { return last.bytes(); }

Index cardinality_of(const Stage& last) { return last.cardinality == endless ? -1 : last.cardinality.value_or(-2); }

ElementFunction node_function(const Evaluation& op, Components captured) {
  return {[call = FunctionCaller::of(EvaluationInRun::of(op)), captured = std::move(captured)](
              const Components& element, const IteratorContext& context) {
    const auto argument = [&](std::size_t i) -> const Tensor& {
      return i < element.size() ? element[i] : captured[i - element.size()];
    };
    return call(element.size() + captured.size(), argument, context.run, context.stop_token);
  }};
}

Components call_node_function(const Evaluation& op, const Components& arguments) {
  const auto argument = [&](std::size_t i) -> const Tensor& { return arguments[i]; };
  return FunctionCaller::of(EvaluationInRun::of(op))(arguments.size(), argument, &control_of(op), {});
}

bool node_function_shares_state(const Evaluation& op, bool (*leads_to_state)(const Tensor&)) {
  const std::shared_ptr<DetachedFunction>& function = EvaluationInRun::of(op).operation.function;
  if (!function) return false;
  for (int input = 1; input < op.input_count(); ++input) {
    if (leads_to_state(op.input(input))) return true;
  }
  return function->names_variables() || std::ranges::any_of(function->program().values, leads_to_state, &Fact::value);
}

RandomSupply& node_random_supply(const Evaluation& op, Index seed) {
  return random_supply_in(session_states_of(op), std::string(node_name(op)), seed);
}

std::shared_ptr<void> session_object(const Evaluation& op, const std::string& key,
                                     FunctionRef<std::shared_ptr<void>()> make) {
  return session_states_of(op).resources.get(key, make);
}

std::string_view node_name(const Evaluation& op) { return EvaluationInRun::of(op).operation.name; }

void add_handle_holder(const Evaluation& op, const Handle& iterator) {
  add_handle_holder(EvaluationInRun::of(op).context, iterator);
}

// The pool's threads outlast the run, so they do not write to its trace. Nor may they touch the session's state: a
// save could see their work half done, a `fork` could catch them with a variable locked, and the variable could be on
// an accelerator that the run has to itself.
std::shared_ptr<PipelineIterator> start_reading(const Evaluation& op, const StagePtr& stage, bool shares_state) {
  const RunLimits& limits = control_of(op).limits;
  const bool may_use_pool = !shares_state && limits.home_of_pool.is_current();
  PipelineOwner owner{std::string(node_name(op)), limits.processes != nullptr ? limits.processes->rank() : 0};
  return std::make_shared<PipelineIterator>(stage, may_use_pool ? limits.pool : std::nullopt,
                                            IteratorContext{limits.closing.get_token()}, limits.budget,
                                            std::move(owner));
}

void resume_reading(PipelineIterator& reading, const PipelinePosition& position) { reading.move_to(position); }

std::optional<Components> next_element(const Evaluation& op, PipelineIterator& reading) {
  return reading.next(&control_of(op));
}

void require_outside_of(PipelineIterator& reading) { reading.require_outside(); }

}  // namespace runnel::detail
