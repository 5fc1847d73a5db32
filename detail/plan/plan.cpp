#include "plan.hpp"

#include "lowering.hpp"
#include "passes.hpp"

#include <runnel/executors/graph_executor.hpp>

namespace runnel::detail {

Plan::Plan(const Graph& graph, Request request, const KernelTable& kernels, Options options,
           InstructionSet instructions, const PlanResources& resources)
    : request_(std::move(request)),
      program_(lower(graph, request_, kernels)),
      instructions_(instructions),
      stores_(resources.weights, resources.states),
      frames_(resources.frames),
      files_(resources.files) {
  if (!options.optimize) return;
  simplify(program_);
  absorb_padding(program_);
  prune(program_);  // a dead reader would keep its input from being fused
  fuse_epilogues(program_, instructions);
  prune(program_);
}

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

}  // namespace runnel::detail
