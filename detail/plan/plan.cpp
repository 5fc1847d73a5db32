#include "plan.hpp"

#include "hoisting.hpp"
#include "lowering.hpp"
#include "obstacles.hpp"
#include "passes.hpp"

#include <runnel/executors/graph_executor.hpp>

#include <map>
#include <set>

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
void optimize(Program& program, const WrittenVariables& written, InstructionSet instructions, Stores& stores) {
  std::map<const void*, Tensor> known;
  for_each_large_constant(program, [&](const Tensor& constant) { known[Weight::identity(constant)] = constant; });
  simplify(program, [&](Variable& variable) {
    const Tensor value = written.contains(&variable) ? Tensor() : variable.fold();
    return value ? known[Weight::identity(value)] = value : value;
  });
  hoist_from_loops(program);
  fuse(program, instructions);
  for_each_large_constant(program, [&](Tensor& constant) {
    if (!known.contains(Weight::identity(constant))) constant = stores.shared(constant);
  });
}

}  // namespace

Program runnable_program(const Graph& graph, const Request& request, const KernelTable& kernels, KernelStates& states) {
  Program program = lower(graph, request, kernels, states);
  prune(program);
  refuse_obstacles(program, kernels);
  return program;
}

Plan::Plan(Program program, bool optimizes, PlanResources resources)
    : program_(std::move(program)),
      resources_(std::move(resources)),
      stores_(resources_.weights, resources_.states),
      optimizes_(optimizes) {
  const WrittenVariables written = detail::written_variables(program_);
  for (const std::shared_ptr<Variable>& variable : program_.variables) {
    revisions_.push_back(variable->revision());
    if (written.contains(variable.get())) written_.push_back(variable.get());
  }
  if (optimizes) optimize(program_, written, engine().instructions(), stores_);
  program_.inside_out([](Program& part) { delay_list_writes(part); });
  mark_consumed_lists(program_);
}

bool Plan::is_current() const { return std::ranges::equal(program_.variables, revisions_, {}, &Variable::revision); }

std::shared_ptr<const Schedule> Plan::schedule_for(FeedAt feeds, Trace* trace) {
  return schedules_.get([&](const Schedule& schedule) { return schedule.fits(feeds); },
                        [&] {
                          const Activity activity(trace, "bind", TraceCategory::planning);
                          std::vector<Fact> facts(program_.feeds.size());
                          for (std::size_t i = 0; i < facts.size(); ++i) facts[i] = feed_fact(program_, i, feeds(i));
                          return std::make_shared<Schedule>(new_schedule(facts));
                        });
}

Schedule Plan::new_schedule(std::span<const Fact> feeds) {
  return make_schedule(program_, feeds, {engine().instructions(), &stores_, resources_.files.get(), optimizes_},
                       engine().overlaps_steps());
}

std::shared_ptr<Plan> make_plan(const Graph& graph, const Request& request, const KernelTable& kernels, Options options,
                                Engine engine) {
  const PlanResources resources{std::move(engine)};
  resources.limits->timeout = options.timeout;
  return std::make_shared<Plan>(runnable_program(graph, request, kernels, *resources.states), options.optimize,
                                resources);
}

std::vector<std::string> missing_ops(const Graph& graph, const Request& request, const KernelTable& kernels) {
  KernelStates states;
  Program program = lower(graph, request, kernels, states);
  prune(program);
  return missing_ops_of(program);
}

}  // namespace runnel::detail
