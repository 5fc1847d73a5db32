#pragma once

#include <runnel/core/error.hpp>
#include <runnel/core/function_ref.hpp>
#include <runnel/detail/threads/home_process.hpp>
#include <runnel/detail/threads/spinning.hpp>
#include <runnel/devices/pool.hpp>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>
#include <utility>

namespace runnel::detail {

/// Fork and join on any pool, for parallel loops, overlapping steps and input pipelines.
///
/// A job's tasks wait in the group's own queue. What goes to the pool are workers, which take tasks from that queue
/// until it is empty. So a worker that starts late finds nothing and ends, and nobody ever waits for one to start: the
/// pool may be busy, stopped, or the one that the caller itself runs on. Workers share the ownership of the group.
class ForkJoinGroup : public std::enable_shared_from_this<ForkJoinGroup> {
 public:
  using Lock = std::unique_lock<std::mutex>;

  /// A function that several threads may call at once; each call is a task. Its owner joins it before destroying it.
  struct Job {
    enum class Kind : std::uint8_t {
      /// The owner can do all the work alone, and tasks only make it quicker. Joining drops those that are queued.
      divisible,
      /// Every task must run. Joining runs those that are queued.
      mandatory,
    };

    FunctionRef<void()> task;  // must not throw
    Kind kind;
    // The group's lock guards the rest.
    int queued = 0;
    int running = 0;
    Job* next = nullptr;
  };

  explicit ForkJoinGroup(PoolRef pool) : pool_(pool) {
    require(pool.thread_count >= 1, "a pool's thread_count() must be at least 1, but is {}", pool.thread_count);
  }

  const PoolRef& pool() const { return pool_; }
  /// The workers, and the thread that spawns.
  int thread_count() const { return pool_.thread_count; }
  /// Whether this is the child of a `fork`. There the lock may be held for ever, so only `try_spawn` is safe.
  bool is_in_child_process() const { return !home_.is_current(); }
  bool has_workers() const { return thread_count() > 1 && !is_in_child_process(); }
  /// Makes the group usable in the child of a `fork`, with no workers. It forgets all jobs.
  void reset_in_child_process() noexcept;

  /// Queues that many tasks of the job, and asks the pool for workers if too few are idle.
  void spawn(Job& job, int tasks) noexcept {
    Lock held = lock();
    spawn(job, tasks, held);
  }
  /// The same for a divisible job, in any process. In the child of a `fork` it may return false, and then queues
  /// nothing.
  bool try_spawn(Job& job, int tasks) noexcept;
  /// Returns once no task of the job is queued or running. While it waits for mandatory tasks it helps with divisible
  /// jobs, since those are most likely the loops of the very steps that it waits for.
  void join(Job& job) noexcept;

  // A job's owner may keep state of its own under the group's lock, and wait for that to change.

  [[nodiscard]] Lock lock() { return spin_then_lock(mutex_); }
  /// It releases the lock.
  void spawn(Job& job, int tasks, Lock& held) noexcept;
  /// Ends every wait. The caller holds the lock.
  void notify_all() noexcept;
  /// Releases the lock until the next `notify_all`, or for about that long at most.
  template <class Duration>
  void wait_for(Lock& held, Duration timeout) {
    if (spin_until_notified(held, usual_spin_time())) return;
    ++sleepers_;
    wake_.wait_for(held, timeout);
    --sleepers_;
  }

 private:
  int missing_workers(int tasks) const { return std::min(tasks - idle_workers_, thread_count() - 1 - workers_); }
  void request_workers(Lock& held) noexcept;
  void run_worker() noexcept;
  void run_task(Job& job, Lock& held) noexcept;
  void dequeue(Job& job, int tasks);
  Job* first_divisible_job() const;
  bool spin_until_notified(Lock& held, std::chrono::nanoseconds time);

  PoolRef pool_;
  HomeProcess home_;
  std::mutex mutex_;
  std::condition_variable wake_;
  Job* queue_ = nullptr;  // the jobs that have queued tasks, the latest first
  int queued_tasks_ = 0;
  int workers_ = 0;       // that were submitted to the pool, and have not ended
  int idle_workers_ = 0;  // those of them that are in no task, and so will look at the queue
  int sleepers_ = 0;      // the threads that wait on `wake_`
  // Counts the notifications. Spinning threads read it without the lock, so it has a cache line of its own.
  alignas(64) std::atomic<unsigned> epoch_ = 0;
};

inline void ForkJoinGroup::reset_in_child_process() noexcept {
  // They are made anew and not destroyed, since a thread of the parent may have held or awaited them.
  std::construct_at(&mutex_);
  std::construct_at(&wake_);
  queue_ = nullptr;
  queued_tasks_ = 0;
  sleepers_ = 0;
  pool_.thread_count = 1;
  home_ = {};
}

inline void ForkJoinGroup::spawn(Job& job, int tasks, Lock& held) noexcept {
  if (job.queued == 0 && tasks > 0) {
    job.next = queue_;
    queue_ = &job;
  }
  job.queued += tasks;
  queued_tasks_ += tasks;
  notify_all();
  request_workers(held);
}

/// Asking which process this is takes a system call, which is a large part of a short loop. One that follows closely on
/// another can do without: it finds the lock free, nobody asleep and its workers waiting, and so touches nothing that a
/// `fork` can have spoilt. In a child those workers never come, and the job's owner does all the work.
inline bool ForkJoinGroup::try_spawn(Job& job, int tasks) noexcept {
  Lock held(mutex_, std::try_to_lock);
  if (!held || sleepers_ > 0 || missing_workers(queued_tasks_ + tasks) > 0) {
    if (held) held.unlock();
    if (is_in_child_process()) return false;
    spin_then_lock(held);
  }
  spawn(job, tasks, held);
  return true;
}

inline void ForkJoinGroup::join(Job& job) noexcept {
  Lock held = lock();
  const bool is_mandatory = job.kind == Job::Kind::mandatory;
  if (!is_mandatory && job.queued > 0) dequeue(job, job.queued);
  while (job.queued > 0 || job.running > 0) {
    if (job.queued > 0) {
      run_task(job, held);
    } else if (Job* const other = is_mandatory ? first_divisible_job() : nullptr) {
      run_task(*other, held);
    } else if (!spin_until_notified(held, usual_spin_time())) {
      ++sleepers_;
      wake_.wait(held);
      --sleepers_;
    }
  }
}

inline void ForkJoinGroup::notify_all() noexcept {
  epoch_.store(epoch_.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
  wake_.notify_all();
}

/// Releases the lock. Each worker requests more in turn, so a wide pool wakes as a tree while the caller is at work.
inline void ForkJoinGroup::request_workers(Lock& held) noexcept {
  constexpr int fan_out = 2;
  int wanted = std::clamp(missing_workers(queued_tasks_), 0, fan_out);
  workers_ += wanted;
  idle_workers_ += wanted;
  held.unlock();
  try {
    for (; wanted > 0; --wanted) pool_.submit(pool_.pool, [group = shared_from_this()] { group->run_worker(); });
  } catch (...) {  // the pool takes no more, so the threads that are there do the work
    const Lock undo(mutex_);
    workers_ -= wanted;
    idle_workers_ -= wanted;
  }
}

inline void ForkJoinGroup::run_worker() noexcept {
  Lock held = lock();
  do {
    --idle_workers_;
    while (queue_ != nullptr) run_task(*queue_, held);
    ++idle_workers_;
    // The next loop mostly follows at once, and coming back through the pool would take longer than a short one does.
    spin_until_notified(held, std::chrono::microseconds(5));
  } while (queue_ != nullptr);
  --idle_workers_;
  --workers_;
}

inline void ForkJoinGroup::run_task(Job& job, Lock& held) noexcept {
  dequeue(job, 1);
  ++job.running;  // the job's owner cannot return from `join` now, so the pool is still there for the next line
  request_workers(held);
  job.task();
  spin_then_lock(held);
  if (--job.running == 0) notify_all();
}

inline void ForkJoinGroup::dequeue(Job& job, int tasks) {
  queued_tasks_ -= tasks;
  job.queued -= tasks;
  if (job.queued > 0) return;
  Job** link = &queue_;
  while (*link != &job) link = &(*link)->next;
  *link = job.next;
}

inline ForkJoinGroup::Job* ForkJoinGroup::first_divisible_job() const {
  Job* job = queue_;
  while (job != nullptr && job->kind != Job::Kind::divisible) job = job->next;
  return job;
}

/// Releases the lock meanwhile. The answer is read with the lock, so after a false one no notification can be missed.
inline bool ForkJoinGroup::spin_until_notified(Lock& held, std::chrono::nanoseconds time) {
  const auto is_notified = [this, seen = epoch_.load(std::memory_order_relaxed)] {
    return epoch_.load(std::memory_order_relaxed) != seen;
  };
  held.unlock();
  spin_until(is_notified, time);
  spin_then_lock(held);
  return is_notified();
}

}  // namespace runnel::detail
