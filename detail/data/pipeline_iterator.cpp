#include "pipeline_iterator.hpp"

#include "../runtime/run_control.hpp"

#include <runnel/data/iterator.hpp>

namespace runnel::detail {

PipelineIterator::PipelineIterator(StagePtr stage, std::optional<PoolRef> pool, IteratorContext worker_context,
                                   MemoryBudget budget) {
  Reservation reservation = budget.reserve(stage->bytes());
  auto scheduler = std::make_unique<PipelineScheduler>(pool, std::move(worker_context), std::move(budget));
  Cursor cursor = stage->open({.scheduler = scheduler.get(), .stage_count = stage->stage_count});
  state_ =
      std::make_unique<State>(State{std::move(stage), std::move(scheduler), std::move(reservation), std::move(cursor)});
}

PipelineIterator::~PipelineIterator() {
  // What a thread left half done in another process can neither be awaited nor taken apart.
  if (!state_->scheduler->is_usable()) static_cast<void>(state_.release());
}

void PipelineIterator::require_outside() {
  if (state_->scheduler->is_usable()) require_outside(state_->scheduler->lock());
}

void PipelineIterator::require_outside(const PipelineScheduler::Lock& /*lock*/) const {
  const std::thread::id self = std::this_thread::get_id();
  if (reader_ != self && !state_->scheduler->is_running_on(self)) return;
  fail(Code::failed_precondition, "a dataset's function cannot read or change the iterator that is calling it");
}

std::optional<Components> PipelineIterator::next(const RunControl* run) {
  PipelineScheduler& scheduler = *state_->scheduler;
  if (!scheduler.is_usable()) {
    fail(Code::failed_precondition,
         "the process was forked while the iterator was working ahead; start the iterator again in the child");
  }
  const IteratorContext context{scheduler.worker_context().stop_token,
                                run != nullptr ? run->trace : scheduler.worker_context().trace, run};
  PipelineScheduler::Lock lock = scheduler.lock();
  require_outside(lock);
  for (; reader_ != std::thread::id(); scheduler.wait(lock)) context.check();
  reader_ = std::this_thread::get_id();
  lock.unlock();

  NextItem item;
  try {
    item = state_->cursor.next(context);
  } catch (...) {
    item = DataItem{.error = std::current_exception()};
  }

  lock = scheduler.lock();
  reader_ = {};
  scheduler.notify_all();
  lock.unlock();
  if (!item) return std::nullopt;
  if (item->error) std::rethrow_exception(item->error);
  return std::move(item->components);
}

void DeletePipelineIterator::operator()(PipelineIterator* iterator) const { delete iterator; }

UntypedIterator::UntypedIterator(StagePtr stage, std::optional<PoolRef> pool, const data::IteratorOptions& options)
    : iterator_(new PipelineIterator(std::move(stage), pool, {options.stop_token, options.trace})) {}

std::optional<Components> UntypedIterator::next() {
  require(iterator_ != nullptr, "the iterator has been moved from");
  return iterator_->next();
}

}  // namespace runnel::detail
