#include "function_caller.hpp"

#include "../files/model_files.hpp"
#include "plan.hpp"
#include "run.hpp"

#include <runnel/executors/inline_executor.hpp>

namespace runnel::detail {

FunctionCaller FunctionCaller::of(const EvaluationInRun& node) {
  require(node.operation.function != nullptr, "it has no attribute that names a function");
  DetachedFunction& function = *node.operation.function;
  const BindEnvironment& environment = node.environment;
  const RunControl& run = *node.context.control;
  const auto make_plan = [&] {
    const auto states = std::make_shared<KernelStates>(environment.cache->states().budget);
    states->holders = run.limits.holders;
    PlanResources resources = PlanResources::of(
        Engine::of<KernelSet<>>(SingleThreadedCpu(environment.instructions), InlineExecutor(), {}), {}, states);
    resources.limits->owns_holders = false;
    resources.limits->check_file = run.limits.check_file;
    if (environment.files != nullptr) resources.files = std::make_shared<const Files>(*environment.files);
    // Planning works on a copy, so that it can be tried again after a failure.
    Program program = function.program().clone();
    run_passes(program, PassStage::place, PassStage::place, {&program.passes, {}});
    const RunControl folding = run.for_folding();
    // Optimising would fold a variable, and nothing would plan again when that changes.
    const bool optimizes = environment.optimizes && !function.names_variables();
    return std::make_shared<Plan>(std::move(program), optimizes, resources, StopCheck::of(folding));
  };
  return {function.name(), function.plan(make_plan)};
}

std::vector<Tensor> FunctionCaller::operator()(std::size_t count, FeedAt arguments, const RunControl* run,
                                               const std::stop_token& stop_token) const {
  if (count != plan->program().feeds.size())
    fail(Code::invalid_argument, "the function {} takes {} arguments, but gets {}", quote(name),
         plan->program().feeds.size(), count);
  const RunOptions options{.stop_token = run != nullptr ? run->options.stop_token : stop_token};
  RunControl control{run != nullptr ? run->limits : *plan->resources().limits, options};

  if (run != nullptr) {
    control.deadline = run->deadline;
    control.trace = run->trace;
    control.caller = run->caller;
  }
  return run_on_tensors(*plan, arguments, control);
}

}  // namespace runnel::detail
