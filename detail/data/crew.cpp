#include "crew.hpp"

#include "../threads/spinning.hpp"

#include <runnel/core/error.hpp>
#include <runnel/core/status.hpp>

#include <algorithm>

namespace runnel::detail {

Crew::Crew(std::optional<PoolRef> pool, Watch watch, MemoryBudget its_budget)
    : budget(std::move(its_budget)), pool_(pool), watch_(std::move(watch)) {
  require(thread_count() >= 1, "a pool needs at least one thread, not {}", thread_count());
}

bool Crew::is_usable() noexcept {
  if (!has_had_helpers_) return true;
  const std::scoped_lock lock(home_mutex_);
  if (home_.is_current()) return true;
  if (pieces_under_way_ > 0) return false;
  // A helper that was only looking for work may still have held the lock.
  std::construct_at(&mutex_);
  std::construct_at(&wake_);
  pool_.reset();
  home_ = {};
  return true;
}

Crew::Lock Crew::lock() { return lock_soon(mutex_); }

void Crew::announce() {
  news_.store(news_.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
  wake_.notify_all();
}

void Crew::recruit(Lock& lock) noexcept {
  if (!pool_ || helpers_ == thread_count() - 1 || find_work(nullptr) == nullptr) return;
  ++helpers_;
  lock.unlock();
  try {
    pool_->submit(pool_->pool, [crew = shared_from_this()] { crew->help(); });
  } catch (...) {  // NOLINT(bugprone-empty-catch): a pool that refuses is like one that never starts the task
  }
  lock_soon(lock);
}

bool Crew::spin_for_news(Lock& lock, std::chrono::microseconds patience) {
  const unsigned seen = news_.load(std::memory_order_relaxed);
  const auto has_news = [&] { return news_.load(std::memory_order_relaxed) != seen; };
  lock.unlock();
  spin_until(has_news, patience);
  lock_soon(lock);
  return has_news();
}

void Crew::wait_for_news(Lock& lock) {
  if (!spin_for_news(lock, spinning_patience)) wake_.wait_for(lock, std::chrono::milliseconds(1));
}

Crew::Job* Crew::find_work(const Job* needed) const {
  for (Job* job : jobs_) {
    const Job* fed = job;
    while (fed != nullptr && fed != needed) fed = fed->downstream_;
    if (fed == needed && !job->stop_.stop_requested() && job->has_work()) return job;
  }
  return nullptr;
}

void Crew::work_on(Job& job, Lock& lock, Trace* trace, const RunControl* run) {
  working_.reserve(working_.size() + 1);  // so that nothing below can throw
  ++pieces_under_way_;
  working_.push_back(std::this_thread::get_id());
  job.work(lock, {job.stop_.get_token(), trace, run});
  working_.erase(std::ranges::find(working_, std::this_thread::get_id()));
  --pieces_under_way_;
}

void Crew::help_or_wait(const Job& needed, Lock& lock, const Watch& watch) {
  Job* const job = find_work(&needed);
  if (job == nullptr) return wait_for_news(lock);
  work_on(*job, lock, watch.trace, watch.run);
}

/// It stays a little once there is no work, since another thread's turn at an input is often about to end.
void Crew::help() noexcept {
  constexpr std::chrono::microseconds patience(5);
  Lock lock = this->lock();
  // A pool may start a task on a thread that is in the middle of a piece, and could then wait for itself.
  const bool is_free = !is_at_work(std::this_thread::get_id());
  for (bool has_news = true; is_free;) {
    if (Job* const job = find_work(nullptr)) {
      if (!status_of([&] { work_on(*job, lock, watch_.trace, nullptr); }).ok()) break;  // the consumer will do it
      has_news = true;
    } else if (has_news) {
      has_news = spin_for_news(lock, patience);
    } else {
      break;
    }
  }
  --helpers_;
}

}  // namespace runnel::detail
