#pragma once

#include "../threads/home_process.hpp"
#include "watch.hpp"

#include <runnel/detail/core/memory_budget.hpp>
#include <runnel/devices/pool.hpp>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <thread>
#include <vector>

namespace runnel::detail {

/// The threads that work ahead for one iterator. As in `Team`, the pool's tasks are helpers that look for work when
/// they start, so nobody waits for one to start, and one that comes after the iterator has gone finds nothing.
class Crew : public std::enable_shared_from_this<Crew> {
 public:
  using Lock = std::unique_lock<std::mutex>;

  /// A stage that works ahead. Its functions are called with the crew's lock.
  class Job {
   public:
    /// It is asked to stop whenever the job downstream is, or the whole crew.
    Job(const Crew& crew, const Job* downstream)
        : downstream_(downstream),
          link_(downstream != nullptr ? downstream->stop_.get_token() : crew.watch_.stop_token, PassStopOn{&stop_}) {}
    Job(const Job&) = delete;
    Job(Job&&) = delete;
    Job& operator=(const Job&) = delete;
    Job& operator=(Job&&) = delete;
    virtual ~Job() = default;

    virtual bool has_work() const = 0;
    /// Does one piece, and lets go of the lock meanwhile.
    virtual void work(Lock& lock, const Watch& watch) noexcept = 0;

   protected:
    void request_stop() { stop_.request_stop(); }

   private:
    friend class Crew;

    struct PassStopOn {
      std::stop_source* to;
      void operator()() const { to->request_stop(); }
    };

    const Job* downstream_;
    std::stop_source stop_;
    std::stop_callback<PassStopOn> link_;
  };

  /// The watch is the helpers'.
  Crew(std::optional<PoolRef> pool, Watch watch, MemoryBudget its_budget);

  /// For the elements that stages hold back.
  const MemoryBudget budget;

  const Watch& watch() const { return watch_; }
  /// With the one that reads the iterator.
  int thread_count() const { return pool_ ? pool_->thread_count : 1; }

  /// Whether the pipeline can go on in this process, which must be asked before `lock`. In the child of a `fork` it
  /// goes on without the pool, unless a helper was in the middle of a piece of work, which nobody can now finish.
  bool is_usable() noexcept;

  [[nodiscard]] Lock lock();

  // The rest is called with the lock.

  void add(Job& job) { jobs_.push_back(&job); }
  void remove(Job& job) { std::erase(jobs_, &job); }

  bool is_at_work(std::thread::id thread) const { return std::ranges::count(working_, thread) > 0; }

  /// Tells those who wait that something has changed.
  void announce();
  /// Asks the pool for a helper, if there is work for one. It lets go of the lock meanwhile.
  void recruit(Lock& lock) noexcept;
  /// Returns at the latest after a millisecond, so that the caller can check its watch.
  void wait_for_news(Lock& lock);
  /// For the thread that needs the job's next result: does a piece of its work, or of a job that feeds it, or waits.
  /// Since a thread only ever turns upstream, no two can wait for each other.
  void help_or_wait(const Job& needed, Lock& lock, const Watch& watch);

 private:
  /// Of all jobs, if `needed` is null.
  Job* find_work(const Job* needed) const;
  void work_on(Job& job, Lock& lock, Trace* trace, const RunControl* run);
  bool spin_for_news(Lock& lock, std::chrono::microseconds patience);
  void help() noexcept;

  std::optional<PoolRef> pool_;
  bool has_had_helpers_ = thread_count() > 1;
  std::mutex home_mutex_;  // which no helper takes, so that it is free in a child
  HomeProcess home_;
  std::atomic<int> pieces_under_way_ = 0;
  Watch watch_;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::vector<Job*> jobs_;  // each before those that feed it
  std::vector<std::thread::id> working_;
  int helpers_ = 0;  // tasks that were submitted, and have not ended
  alignas(64) std::atomic<unsigned> news_ = 0;
};

}  // namespace runnel::detail
