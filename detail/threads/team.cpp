#include "team.hpp"

#include "spinning.hpp"

#include <runnel/core/error.hpp>

#include <algorithm>

namespace runnel::detail {

std::shared_ptr<Team> make_team(PoolRef pool) {
  require(pool.thread_count >= 1, "a pool's thread_count() must be at least 1, but is {}", pool.thread_count);
  return std::make_shared<Team>(pool);
}

void Team::offer(Job& job, int places) noexcept {
  Lock lock = lock_soon(mutex_);
  if (job.places == 0) job.next = std::exchange(board_, &job);
  job.places += places;
  places_ += places;
  announce();
  recruit(lock);
}

void Team::finish(Job& job) noexcept {
  Lock lock = lock_soon(mutex_);
  if (job.kind == Job::Kind::loop && job.places > 0) close_places(job, job.places);
  while (job.places > 0 || job.helpers > 0) {
    if (job.places > 0) {
      take_place(job, lock);
    } else if (Job* loop = job.kind == Job::Kind::steps ? open_loop() : nullptr) {
      take_place(*loop, lock);
    } else {
      wait_for_news(lock);
    }
  }
}

/// Unlocks. Each helper recruits in turn, so a wide pool wakes as a tree, while the caller is already at work.
void Team::recruit(Lock& lock) noexcept {
  constexpr int fan_out = 2;
  int wanted = std::max(0, std::min({fan_out, places_ - expected_, size() - 1 - enlisted_}));
  enlisted_ += wanted;
  expected_ += wanted;
  lock.unlock();
  try {
    for (; wanted > 0; --wanted) pool_.submit(pool_.pool, [team = shared_from_this()] { team->help(); });
  } catch (...) {  // the pool takes no more, so those that are there do the work
    const Lock undo(mutex_);
    enlisted_ -= wanted;
    expected_ -= wanted;
  }
}

void Team::help() noexcept {
  Lock lock = lock_soon(mutex_);
  do {
    --expected_;
    while (board_ != nullptr) take_place(*board_, lock);
    // The next loop mostly follows at once, and coming back through the pool would take longer than a short one does.
    ++expected_;
    spin_for_news(lock, std::chrono::microseconds(5));
  } while (board_ != nullptr);
  --expected_;
  --enlisted_;
}

void Team::take_place(Job& job, Lock& lock) noexcept {
  close_places(job, 1);
  ++job.helpers;  // which also keeps the pool from being destroyed, since the run cannot end
  recruit(lock);
  job.work();
  lock_soon(lock);
  if (--job.helpers == 0) announce();
}

void Team::close_places(Job& job, int count) {
  places_ -= count;
  if ((job.places -= count) > 0) return;
  Job** link = &board_;
  while (*link != &job) link = &(*link)->next;
  *link = job.next;
}

Team::Job* Team::open_loop() const {
  Job* job = board_;
  while (job != nullptr && job->kind != Job::Kind::loop) job = job->next;
  return job;
}

void Team::announce() {
  news_.store(news_.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
  wake_.notify_all();
}

void Team::spin_for_news(Lock& lock, std::chrono::microseconds patience) {
  const unsigned seen = news_.load(std::memory_order_relaxed);
  lock.unlock();
  spin_until([&] { return news_.load(std::memory_order_relaxed) != seen; }, patience);
  lock_soon(lock);
}

void Team::wait_for_news(Lock& lock) {
  const unsigned seen = news_.load(std::memory_order_relaxed);
  spin_for_news(lock, spinning_patience);
  wake_.wait(lock, [&] { return news_.load(std::memory_order_relaxed) != seen; });
}

}  // namespace runnel::detail
