#include "reading.hpp"

#include "../plan/run_control.hpp"

#include <runnel/data/iterator.hpp>

namespace runnel::detail {

Reading::Reading(StagePtr stage, std::optional<PoolRef> pool, Watch watch, Allowance allowance)
    : stage_(std::move(stage)),
      crew_(std::make_shared<Crew>(pool, std::move(watch), std::move(allowance))),
      cursor_(stage_->open({.crew = crew_.get(), .stage_count = stage_->stage_count})) {}

std::optional<Components> Reading::next(const RunControl* run) {
  const Watch watch{crew_->watch().stop_token, run != nullptr ? run->trace : crew_->watch().trace, run};
  Crew::Lock lock = crew_->lock();
  if (reader_ == std::this_thread::get_id()) {
    fail(Code::failed_precondition, "a dataset's function cannot read the iterator that is calling it");
  }
  for (; reader_ != std::thread::id(); crew_->wait_for_news(lock)) watch.check();
  reader_ = std::this_thread::get_id();
  lock.unlock();

  NextItem item;
  try {
    item = cursor_.next(watch);
  } catch (...) {
    item = DataItem{.error = std::current_exception()};
  }

  lock = crew_->lock();
  reader_ = {};
  crew_->announce();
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
