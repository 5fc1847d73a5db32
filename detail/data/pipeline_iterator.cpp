#include "pipeline_iterator.hpp"

#include "../runtime/run_control.hpp"

#include <runnel/data/iterator.hpp>

namespace runnel::detail {

PipelineIterator::PipelineIterator(StagePtr stage, std::optional<PoolRef> pool, IteratorContext worker_context,
                                   MemoryBudget budget, PipelineOwner owner)
    : position_{std::move(owner)} {
  Reservation reservation = budget.reserve(stage->bytes());
  auto scheduler = std::make_unique<PipelineScheduler>(pool, std::move(worker_context), std::move(budget));
  for (const std::shared_ptr<ShuffleStream>& stream : stage->streams) {
    stream->awaits_seeds = false;
    position_.seeds.push_back(stream->passes.position());
  }
  state_ = std::make_unique<State>(State{std::move(stage), std::move(scheduler), std::move(reservation), {}});
  open_at(0);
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
    catch_up(context);
    item = state_->cursor.next(context);
    count(item);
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

void PipelineIterator::open_at(Index position) {
  const Stage& stage = *state_->stage;
  state_->cursor =
      stage.open({.scheduler = state_->scheduler.get(), .position = position, .stage_count = stage.stage_count});
}

void PipelineIterator::catch_up(const IteratorContext& context) {
  if (std::unique_lock lock(position_mutex_); std::exchange(has_moved_, false)) {
    const PipelinePosition target = position_;
    lock.unlock();
    state_->cursor = {};  // which ends the work ahead, and with it all use of the streams
    const Stage& stage = *state_->stage;
    for (std::size_t i = 0; i < target.seeds.size(); ++i) stage.streams[i]->passes.move_to(target.seeds[i]);
    // An error can change how many elements follow it, and shows only if all the elements are made again.
    discards_ = target.errors == 0;
    const bool jumps = discards_ && stage.size();
    elements_behind_ = jumps || target.count == endless ? 0 : target.count;
    errors_behind_ = target.errors;
    if (target.count != endless) open_at(jumps ? target.count : 0);
  }
  while (elements_behind_ > 0) {
    const NextItem item = state_->cursor.next({context.stop_token, context.trace, context.run, discards_});
    elements_behind_ = item ? elements_behind_ - 1 : 0;
    if (item && item->error && errors_behind_-- <= 0) std::rethrow_exception(item->error);
  }
}

void PipelineIterator::count(const NextItem& item) {
  const std::scoped_lock lock(position_mutex_);
  if (has_moved_) return;
  position_.count = item ? count_sum(position_.count, 1) : endless;
  if (item && item->error) position_.errors = count_sum(position_.errors, 1);
}

void DeletePipelineIterator::operator()(PipelineIterator* iterator) const { delete iterator; }

UntypedIterator::UntypedIterator(StagePtr stage, std::optional<PoolRef> pool, const data::IteratorOptions& options)
    : iterator_(new PipelineIterator(std::move(stage), pool, {options.stop_token, options.trace})) {}

std::optional<Components> UntypedIterator::next() { return pipeline().next(); }

}  // namespace runnel::detail
