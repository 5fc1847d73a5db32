#include "reading.hpp"

#include "../runtime/run_control.hpp"

#include <runnel/data/iterator.hpp>

namespace runnel::detail {

Reading::Reading(StagePtr stage, std::optional<PoolRef> pool, Watch watch, MemoryBudget budget) {
  Reservation reservation = budget.reserve(stage->bytes());
  auto crew = std::make_shared<Crew>(pool, std::move(watch), std::move(budget));
  Cursor cursor = stage->open({.crew = crew.get(), .stage_count = stage->stage_count});
  walk_ = std::make_unique<Walk>(Walk{std::move(stage), std::move(crew), std::move(reservation), std::move(cursor)});
}

Reading::~Reading() {
  // What a thread left half done in another process can neither be awaited nor taken apart.
  if (!walk_->crew->is_usable()) static_cast<void>(walk_.release());
}

void Reading::require_outside() {
  if (walk_->crew->is_usable()) require_outside(walk_->crew->lock());
}

void Reading::require_outside(const Crew::Lock& /*lock*/) const {
  const std::thread::id self = std::this_thread::get_id();
  if (reader_ != self && !walk_->crew->is_at_work(self)) return;
  fail(Code::failed_precondition, "a dataset's function cannot read or change the iterator that is calling it");
}

std::optional<Components> Reading::next(const RunControl* run) {
  Crew& crew = *walk_->crew;
  if (!crew.is_usable()) {
    fail(Code::failed_precondition,
         "the process was forked while the iterator was working ahead; start the iterator again in the child");
  }
  const Watch watch{crew.watch().stop_token, run != nullptr ? run->trace : crew.watch().trace, run};
  Crew::Lock lock = crew.lock();
  require_outside(lock);
  for (; reader_ != std::thread::id(); crew.wait_for_news(lock)) watch.check();
  reader_ = std::this_thread::get_id();
  lock.unlock();

  NextItem item;
  try {
    item = walk_->cursor.next(watch);
  } catch (...) {
    item = DataItem{.error = std::current_exception()};
  }

  lock = crew.lock();
  reader_ = {};
  crew.announce();
  lock.unlock();
  if (!item) return std::nullopt;
  if (item->error) std::rethrow_exception(item->error);
  return std::move(item->components);
}

void EndReading::operator()(Reading* reading) const { delete reading; }

UntypedIterator::UntypedIterator(StagePtr stage, std::optional<PoolRef> pool, const data::IteratorOptions& options)
    : reading_(new Reading(std::move(stage), pool, {options.stop_token, options.trace})) {}

std::optional<Components> UntypedIterator::next() {
  require(reading_ != nullptr, "the iterator has been moved from");
  return reading_->next();
}

}  // namespace runnel::detail
