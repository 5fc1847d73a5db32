#include "pipeline_scheduler.hpp"

#include <runnel/core/status.hpp>

namespace runnel::detail {

PipelineScheduler::PipelineScheduler(std::optional<PoolRef> pool, IteratorContext worker_context,
                                     MemoryBudget its_budget)
    : budget(std::move(its_budget)),
      group_(std::make_shared<ForkJoinGroup>(pool.value_or(PoolRef{nullptr, 1, nullptr}))),
      worker_context_(std::move(worker_context)) {}

bool PipelineScheduler::is_usable() noexcept {
  if (!has_had_workers_) return true;
  const std::scoped_lock lock(fork_check_mutex_);
  if (!group_->is_in_child_process()) return true;
  if (elements_under_way_ > 0) return false;
  // A worker that was between two elements may still have been changing any of these.
  group_->reset_in_child_process();
  job_ = {task_, job_.kind};
  std::construct_at(&busy_threads_);
  return true;
}

void PipelineScheduler::request_workers(Lock& lock) noexcept {
  if (thread_count() == 1) return;
  const auto ready = static_cast<int>(std::ranges::count_if(stages_, &AsyncStage::is_ready));
  if (ready == 0) return;
  group_->spawn(job_, std::max(ready - job_.queued, 0), lock);
  spin_then_lock(lock);
}

PipelineScheduler::AsyncStage* PipelineScheduler::find_work(const AsyncStage* needed) const {
  for (AsyncStage* stage : stages_) {
    const AsyncStage* fed = stage;
    while (fed != nullptr && fed != needed) fed = fed->downstream_;
    if (fed == needed && stage->is_ready()) return stage;
  }
  return nullptr;
}

void PipelineScheduler::work_on(AsyncStage& stage, Lock& lock, Trace* trace, const RunControl* run) {
  busy_threads_.push_back(std::this_thread::get_id());
  ++elements_under_way_;
  stage.work(lock, {stage.stop_.get_token(), trace, run});
  --elements_under_way_;
  busy_threads_.erase(std::ranges::find(busy_threads_, std::this_thread::get_id()));
}

void PipelineScheduler::help_or_wait(const AsyncStage& needed, Lock& lock, const IteratorContext& context) {
  AsyncStage* const stage = find_work(&needed);
  if (stage == nullptr) return wait(lock);
  work_on(*stage, lock, context.trace, context.run);
}

void PipelineScheduler::work_on_all() noexcept {
  Lock lock = this->lock();
  // A pool may start a task on a thread that is in the middle of an element, and which could then wait for itself.
  if (is_running_on(std::this_thread::get_id())) return;
  // Only a lack of memory can throw here. The work is then left to the consumer, which can report that.
  static_cast<void>(status_of([&] {
    while (AsyncStage* const stage = find_work(nullptr)) work_on(*stage, lock, worker_context_.trace, nullptr);
  }));
}

}  // namespace runnel::detail
