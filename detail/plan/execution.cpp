#include <runnel/executors/execution.hpp>

#include "plan.hpp"

namespace runnel {

Execution::Execution(std::shared_ptr<detail::Plan> plan, detail::FeedAt feeds, detail::CpuRef device)
    : plan_(std::move(plan)), context_{device} {
  std::shared_ptr<const detail::Schedule> schedule = plan_->schedule_for(feeds);
  frame_ = plan_->frames().take();
  frame_->start(std::move(schedule), feeds);
  steps_ = frame_->schedule().steps;
  operands_ = frame_->operands();
  arena_ = frame_->arena();
}

Execution::~Execution() { plan_->frames().give_back(std::move(frame_)); }

std::string_view Execution::node_name(std::size_t step) const {
  return frame_->schedule().sources.at(step)->operation.name;
}

std::vector<Tensor> Execution::finish() {
  if (steps_done_ != steps_.size()) {
    fail(Code::aborted, "the executor returned after {} of {} steps", steps_done_, steps_.size());
  }
  return frame_->fetches();
}

void Execution::refuse_step(std::size_t step) const {
  fail(Code::failed_precondition, "the executor asked for step {}, after {} of {} steps", step, steps_done_,
       steps_.size());
}

void Execution::rethrow_from(std::size_t step) const {
  detail::rethrow_in(frame_->schedule().sources[step]->operation.description());
}

}  // namespace runnel
