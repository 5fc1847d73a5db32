#include "detached_function.hpp"

#include "../executors/plan.hpp"
#include "../executors/run.hpp"
#include "../files/model_files.hpp"
#include "../passes/place.hpp"

#include <map>
#include <runnel/executors/inline_executor.hpp>

namespace runnel::detail {
namespace {

/// One that shares no loop or callee with the original, so that planning it leaves that as it is.
Program copy_of_program(const Program& original) {
  const auto shallow = [](const Program& part) {
    return Program{part.values,   part.steps, part.feeds,     part.fetches,         part.carried,
                   part.clusters, {},         part.variables, part.offered_clusters};
  };
  Program copy = shallow(original);
  std::map<const Program*, const Program*> callees{{nullptr, nullptr}};
  std::vector<Program*> pending{&copy};
  for (const std::unique_ptr<Program>& callee : original.callees) {
    callees[callee.get()] =
        pending.emplace_back(copy.callees.emplace_back(std::make_unique<Program>(shallow(*callee))).get());
  }
  while (!pending.empty()) {
    Program& part = *pending.back();
    pending.pop_back();
    for (Step& step : part.steps) {
      step.callee = callees.at(step.callee);
      if (step.body) pending.push_back((step.body = std::make_shared<Program>(shallow(*step.body))).get());
    }
  }
  return copy;
}

}  // namespace

DetachedFunction::Caller DetachedFunction::caller(const BindEnvironment& environment, const RunControl& run) {
  const std::scoped_lock lock(mutex_);
  // A thread that was calling the plan during a `fork` may have left one of its locks taken in the child.
  if (!plan_ || !home_of_plan_.is_current()) {
    const auto states = std::make_shared<KernelStates>(environment.cache->states().budget);
    states->holders = run.limits.holders;
    PlanResources resources = PlanResources::of(
        Engine::of<KernelSet<>>(SingleThreadedCpu(environment.instructions), InlineExecutor(), {}), {}, states);
    resources.limits->owns_holders = false;
    if (environment.files != nullptr) resources.files = std::make_shared<const Files>(*environment.files);
    Program program = copy_of_program(program_);  // so that a failure can be tried again
    place_steps_on_host(program, resources.engine.devices());
    const RunControl folding = run.for_folding();
    // Optimising would fold a variable, and nothing would plan again when that changes.
    plan_ = std::make_shared<Plan>(std::move(program), environment.optimizes && !names_variables_, resources,
                                   StopCheck::of(folding));
    home_of_plan_ = {};
  }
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
