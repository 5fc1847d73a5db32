#include "plan.hpp"

#include "lowering.hpp"
#include "obstacles.hpp"
#include "passes.hpp"

#include <runnel/executors/graph_executor.hpp>

namespace runnel::detail {

Plan::Plan(const Graph& graph, Request request, const KernelTable& kernels, Options options,
           InstructionSet instructions, const PlanResources& resources)
    : request_(std::move(request)),
      program_(lower(graph, request_, kernels, *resources.states)),
      instructions_(instructions),
      stores_(resources.weights, resources.states),
      workspaces_(resources.workspaces),
      files_(resources.files) {
  prune(program_);
  refuse_obstacles(program_, kernels);
  for (const std::shared_ptr<Variable>& variable : program_.variables) revisions_.push_back(variable->revision());
  if (options.optimize) {
    const WrittenVariables written = written_variables(program_);
    simplify(program_, [&](Variable& variable) { return written.contains(&variable) ? Tensor() : variable.fold(); });
    fuse(program_, instructions);
  }
  program_.inside_out([](Program& program) { delay_list_writes(program); });
  mark_consumed_lists(program_);
}

bool Plan::is_current() const { return std::ranges::equal(program_.variables, revisions_, {}, &Variable::revision); }

std::shared_ptr<const Schedule> Plan::schedule_for(FeedAt feeds) {
  return schedules_.get(
      [&](const Schedule& schedule) { return schedule.fits(feeds); },
      [&] {
        return std::make_shared<Schedule>(make_schedule(program_, feeds, {instructions_, &stores_, files_.get()}));
      });
}

std::shared_ptr<Plan> make_plan(const Graph& graph, const Request& request, const KernelTable& kernels, Options options,
                                InstructionSet instructions) {
  return std::make_shared<Plan>(graph, request, kernels, options, instructions, PlanResources{});
}

std::vector<std::string> missing_ops(const Graph& graph, const Request& request, const KernelTable& kernels) {
  KernelStates states;
  Program program = lower(graph, request, kernels, states);
  prune(program);
  return missing_ops_of(program);
}

}  // namespace runnel::detail
