#include "detached_function.hpp"

#include "../io/model_files.hpp"
#include "../run/run.hpp"
#include "placer.hpp"
#include "plan.hpp"

#include <runnel/executors/inline_executor.hpp>

namespace runnel::detail {

DetachedFunction::Caller DetachedFunction::caller(const BindEnvironment& environment) {
  const std::scoped_lock lock(mutex_);
  if (!plan_ && !failure_) {
    try {
      PlanResources resources{
          Engine::of<KernelSet<>>(SingleThreadedCpu(environment.instructions), InlineExecutor(), {})};
      if (environment.files != nullptr) resources.files = std::make_shared<const Files>(*environment.files);
      place_steps(program_, resources.engine.devices(), nullptr);
      // Optimising would fold a variable, and nothing would plan again when that changes.
      plan_ = std::make_shared<Plan>(std::move(program_), environment.optimizes && !names_variables_, resources);
    } catch (...) {
      failure_ = std::current_exception();
    }
  }
  if (failure_) std::rethrow_exception(failure_);
  return {name_, plan_};
}

std::vector<Tensor> DetachedFunction::Caller::operator()(std::size_t count, FeedAt arguments, const RunControl* run,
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
