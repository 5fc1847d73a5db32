#include <runnel/executors/execution.hpp>

#include "plan.hpp"

namespace runnel {

Execution::Execution(std::shared_ptr<detail::Plan> plan, detail::FeedAt feeds, detail::CpuRef device)
    : plan_(std::move(plan)), context_{device} {
  std::shared_ptr<const detail::Schedule> schedule = plan_->schedule_for(feeds);
  workspace_ = plan_->workspaces().take();
  context_.lists = workspace_->lists();
  context_.frame = &workspace_->start(std::move(schedule), feeds);
  steps_ = context_.frame->schedule().steps;
  operands_ = context_.frame->operands();
  arena_ = context_.frame->arena();
}

Execution::~Execution() { plan_->workspaces().give_back(std::move(workspace_)); }

std::string_view Execution::node_name(std::size_t step) const {
  return context_.frame->schedule().sources.at(step)->operation.name;
}

std::vector<Tensor> Execution::finish() {
  if (steps_done_ != steps_.size()) {
    fail(Code::aborted, "the executor returned after {} of {} steps", steps_done_, steps_.size());
  }
  return context_.frame->fetches();
}

void Execution::refuse_step(std::size_t step) const {
  fail(Code::failed_precondition, "the executor asked for step {}, after {} of {} steps", step, steps_done_,
       steps_.size());
}

void Execution::rethrow_from(std::size_t step) const { context_.frame->schedule().sources[step]->rethrow(); }

}  // namespace runnel
