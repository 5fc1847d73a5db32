#include "plan.hpp"

#include "../ir/effects.hpp"
#include "../ir/runnable.hpp"
#include "../ir/twins.hpp"

#include <runnel/executors/graph_executor.hpp>

namespace runnel::detail {

PlanResources PlanResources::of(Engine engine, const Options& options, std::shared_ptr<KernelStates> states) {
  PlanResources resources{std::move(engine), std::move(states)};
  require(options.optimize || options.precision == Precision::float32,
          "the precision {} needs the optimiser, which is off", options.precision);
  resources.precision = options.precision;
  resources.limits->budget = resources.states->budget;
  resources.limits->holders = resources.states->holders;
  resources.limits->timeout = options.timeout;
  resources.limits->check_file = options.check_file;
  resources.limits->accelerators = resources.engine.devices().accelerators();
  resources.limits->processes = resources.engine.devices().processes();
  resources.limits->pool = resources.engine.devices().host().pool;
  return resources;
}

BindEnvironment PlanResources::environment(WeightCache& cache, bool optimizes) const {
  const DeviceSet& devices = engine.devices();
  return {.instructions = devices.host().instructions,
          .cache = &cache,
          .files = files.get(),
          .optimizes = optimizes,
          .devices = devices.if_partitioning(),
          .threads = devices.host().thread_count,
          .precision = precision};
}

Program runnable_program(const Graph& graph, const Request& request, const KernelTable& kernels,
                         const PlanResources& resources, ProgramEdit edit) {
  require(resources.precision == Precision::float32 ||
              std::ranges::count(kernels.passes(), NarrowProducts::name, &Pass::name) > 0,
          "for the precision {}, add runnel::NarrowKernels to the KernelSet", resources.precision);
  const DeviceSet& devices = resources.engine.devices();
  Colocation colocation(devices);
  const auto check = [&](const Node& node) { require_asks_for_host(node, devices); };
  LoweringObservers observers{devices.if_partitioning() != nullptr ? &colocation : nullptr};
  observers.passes_handles = resources.passes_handles;
  if (observers.colocation == nullptr && !devices.is_soft()) observers.check_device = check;
  Program program = lower(graph, request, kernels, *resources.states, observers);

  WeightCache cache(resources.weights, resources.states);
  const PassContext context{.passes = &program.passes,
                            .environment = resources.environment(cache, false),
                            .colocation = observers.colocation,
                            .processes = devices.processes()};
  run_passes(program, PassStage::prune, PassStage::prune, context);
  if (edit) (*edit)(program);
  check_runnable(program, kernels);
  run_passes(program, PassStage::place, PassStage::place, context);
  return program;
}

Plan::Plan(Program program, bool optimizes, PlanResources resources, StopCheck stop)
    : program_(std::move(program)),
      resources_(std::move(resources)),
      cache_(resources_.weights, resources_.states),
      optimizes_(optimizes) {
  run_passes(program_, PassStage::effects, PassStage::effects,
             {.passes = &program_.passes, .environment = resources_.environment(cache_, optimizes)});
  const WrittenVariables written = detail::written_variables(program_);
  for (const std::shared_ptr<Variable>& variable : program_.variables) {
    revisions_.push_back(variable->revision());
    if (written.contains(variable.get())) written_.push_back(variable.get());
  }
  writes_other_objects_ =
      std::ranges::any_of(written, [](const Object* object) { return object->what() != Variable::kind; });
  program_.for_each_part([&](const Program& part) {
    for (const Step& step : part.steps) {
      if (step.is<Step::Compute>() && step.op().runs_alone) runs_alone_ = true;
    }
  });
  WeightSet model_weights = optimizes ? weights_of(program_) : WeightSet();
  const auto fold = [&](Variable& variable) {
    // A save must read its variables while it runs alone, so they are not folded during planning.
    const Tensor value = !runs_alone_ && !written.contains(&variable) ? variable.fold() : Tensor();
    return value ? model_weights[Weight::identity(value)] = value : value;
  };
  run_passes(program_, PassStage::simplify, PassStage::order,
             {.passes = &program_.passes,
              .environment = resources_.environment(cache_, optimizes),
              .stop = stop,
              .fold_variable = fold,
              .model_weights = &model_weights});
  if (!optimizes) return;
  program_.drop_unused_values();
  drop_idle_passes(program_);
  if (devices().if_partitioning() == nullptr) find_twins(program_);
}

bool Plan::is_current() const { return std::ranges::equal(program_.variables, revisions_, {}, &Variable::revision); }

std::shared_ptr<const Schedule> Plan::schedule_for(FeedAt feeds, const RunControl& control) {
  const Accelerator* const results_on = control.options.results_on;
  DeviceMemory* const results = results_on != nullptr ? &context_of(*results_on) : nullptr;
  return schedules_.get([&](const Schedule& schedule) { return schedule.fits(feeds, results); },
                        [&] {
                          const Activity activity(control.trace, "bind", TraceCategory::planning);
                          std::vector<Fact> facts(program_.feeds.size());
                          for (std::size_t i = 0; i < facts.size(); ++i) facts[i] = feed_fact(program_, i, feeds(i));
                          const RunControl folding = control.for_folding();
                          return std::make_shared<Schedule>(new_schedule(facts, results, StopCheck::of(folding)));
                        });
}

Schedule Plan::new_schedule(std::span<const Fact> feeds, DeviceMemory* results_memory, StopCheck stop) {
  for (std::size_t i = 0; i < feeds.size(); ++i) {
    if (feeds[i].memory != nullptr) devices().owner_of(feeds[i].memory, "the feed " + quote(program_.feeds[i].name));
  }
  if (results_memory != nullptr) devices().owner_of(results_memory, "the memory that `results_on` asks for");
  BindEnvironment environment = resources_.environment(cache_, optimizes_);
  environment.passes = &program_.passes;
  return make_schedule(program_, feeds, environment, resources_.overlaps_steps(), results_memory, stop);
}

std::shared_ptr<Plan> make_plan(const Graph& graph, const Request& request, const KernelTable& kernels,
                                const Options& options, Engine engine) {
  const PlanResources resources = PlanResources::of(
      std::move(engine), options, std::make_shared<KernelStates>(MemoryBudget(options.limits.value_or(Limits()))));
  return std::make_shared<Plan>(runnable_program(graph, request, kernels, resources), options.optimize, resources);
}

}  // namespace runnel::detail
