#include "plan.hpp"

#include "../ir/lowering.hpp"
#include "../ir/runnable.hpp"
#include "../passes/control_passes.hpp"
#include "../passes/handle_passes.hpp"
#include "../passes/optional_passes.hpp"
#include "../passes/passes.hpp"
#include "../passes/place.hpp"

#include <runnel/executors/graph_executor.hpp>

#include <map>

namespace runnel::detail {
namespace {

void for_each_large_constant(Program& program, FunctionRef<void(Tensor&)> visit) {
  constexpr std::size_t least_bytes = 4096;
  program.inside_out([&](Program& part) {
    for (Fact& fact : part.values) {
      if (fact.is_constant && fact.dtype != DType::string && fact.value.byte_size() >= least_bytes) visit(fact.value);
    }
  });
}

/// Folding makes new weights, by transposing or dequantising the model's. Plans that make the same ones share them.
void optimize(Program& program, FunctionRef<bool(const Variable&)> may_fold, const DeviceSet& devices,
              WeightCache& cache, StopCheck stop) {
  std::map<const void*, Tensor> known;
  for_each_large_constant(program, [&](const Tensor& constant) { known[Weight::identity(constant)] = constant; });
  const auto fold = [&](Variable& variable) {
    const Tensor value = may_fold(variable) ? variable.fold() : Tensor();
    return value ? known[Weight::identity(value)] = value : value;
  };
  simplify(program, fold, stop);
  const auto loop = std::ranges::find(program.steps, Step::Kind::loop, &Step::kind);
  if (loop != program.steps.end()) loop->control->hoist(program);
  fuse(program, devices);
  for_each_large_constant(program, [&](Tensor& constant) {
    if (!known.contains(Weight::identity(constant))) constant = cache.shared(constant);
  });
}

}  // namespace

PlanResources PlanResources::of(Engine engine, const Options& options, std::shared_ptr<KernelStates> states) {
  PlanResources resources{std::move(engine), std::move(states)};
  resources.limits->budget = resources.states->budget;
  resources.limits->holders = resources.states->holders;
  resources.limits->timeout = options.timeout;
  resources.limits->accelerators = resources.engine.devices().accelerators();
  resources.limits->processes = resources.engine.devices().processes();
  resources.limits->pool = resources.engine.devices().host().pool;
  return resources;
}

Program runnable_program(const Graph& graph, const Request& request, const KernelTable& kernels,
                         const PlanResources& resources, ProgramEdit edit) {
  const DeviceSet& devices = resources.engine.devices();
  const auto check = [&](const Node& node) { require_asks_for_host(node, devices); };
  const auto lower_with = [&](Colocation* colocation) {
    LoweringObservers observers{colocation};
    if (colocation == nullptr && !devices.is_soft()) observers.check_device = check;
    Program program = lower(graph, request, kernels, *resources.states, observers);
    prune(program);
    if (edit) (*edit)(program);
    check_runnable(program, kernels);
    return program;
  };
  const bool is_partitioned = devices.if_partitioning() != nullptr;
  Program program = is_partitioned ? devices.passes().place(lower_with, devices) : lower_with(nullptr);
  if (!is_partitioned) place_steps_on_host(program, devices);
  if (ProcessGroup* const processes = devices.processes()) processes->adapt(program, *resources.states);
  return program;
}

Plan::Plan(Program program, bool optimizes, PlanResources resources, StopCheck stop)
    : program_(std::move(program)),
      resources_(std::move(resources)),
      cache_(resources_.weights, resources_.states),
      optimizes_(optimizes) {
  const WrittenVariables written = detail::written_variables(program_);
  for (const std::shared_ptr<Variable>& variable : program_.variables) {
    revisions_.push_back(variable->revision());
    if (written.contains(variable.get())) written_.push_back(variable.get());
  }
  writes_other_objects_ =
      std::ranges::any_of(written, [](const Object* object) { return object->what() != Variable::kind; });
  program_.each_part([&](const Program& part) {
    for (const Step& step : part.steps) {
      if (step.kind == Step::Kind::kernel && step.operation.definition().runs_alone) runs_alone_ = true;
    }
  });
  // A save reads its variables when it is alone, and not while it is planned.
  const auto may_fold = [&](const Variable& variable) { return !runs_alone_ && !written.contains(&variable); };
  if (optimizes) optimize(program_, may_fold, devices(), cache_, stop);
  const HandlePasses* const handles = passes_of(program_, &KernelEntry::handles);
  if (handles != nullptr) handles->delay_list_writes(program_);
  if (const auto* processes = passes_of(program_, &KernelEntry::processes)) {
    program_.each_part([&](Program& part) { processes->split(part); });
  }
  if (handles != nullptr) handles->mark_consumed_lists(program_);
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
  // Accelerators overlap by their streams, and one thread gives them all their work.
  const OverlapPass* const overlap = devices().accelerators().empty() ? engine().overlap() : nullptr;
  return make_schedule(
      program_, feeds,
      {devices().host().instructions, &cache_, resources_.files.get(), optimizes_, devices().if_partitioning()},
      overlap, results_memory, stop);
}

std::shared_ptr<Plan> make_plan(const Graph& graph, const Request& request, const KernelTable& kernels,
                                const Options& options, Engine engine) {
  const PlanResources resources = PlanResources::of(
      std::move(engine), options, std::make_shared<KernelStates>(MemoryBudget(options.limits.value_or(Limits()))));
  return std::make_shared<Plan>(runnable_program(graph, request, kernels, resources), options.optimize, resources);
}

}  // namespace runnel::detail
