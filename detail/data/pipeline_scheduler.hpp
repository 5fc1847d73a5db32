#pragma once

#include "iterator_context.hpp"

#include <runnel/detail/core/memory_budget.hpp>
#include <runnel/detail/threads/fork_join_group.hpp>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <thread>
#include <vector>

namespace runnel::detail {

/// Chooses which of one iterator's asynchronous stages a thread works on. To its fork-join group the whole pipeline is
/// one job, whose tasks work on any stage until none has work. The group's lock also guards the stages.
class PipelineScheduler {
 public:
  using Lock = ForkJoinGroup::Lock;

  /// A stage that works ahead of its consumer, such as a prefetch. Its functions are called with the lock.
  class AsyncStage {
   public:
    /// It is asked to stop whenever the stage downstream is, or the whole iterator.
    AsyncStage(const PipelineScheduler& scheduler, const AsyncStage* downstream)
        : downstream_(downstream),
          link_(downstream != nullptr ? downstream->stop_.get_token() : scheduler.worker_context_.stop_token,
                PassStopOn{&stop_}) {}
    AsyncStage(const AsyncStage&) = delete;
    AsyncStage(AsyncStage&&) = delete;
    AsyncStage& operator=(const AsyncStage&) = delete;
    AsyncStage& operator=(AsyncStage&&) = delete;
    virtual ~AsyncStage() = default;

    virtual bool has_work() const = 0;
    /// Works on one element, and releases the lock meanwhile.
    virtual void work(Lock& lock, const IteratorContext& context) noexcept = 0;

   protected:
    void request_stop() { stop_.request_stop(); }

   private:
    friend class PipelineScheduler;

    struct PassStopOn {
      std::stop_source* to;
      void operator()() const { to->request_stop(); }
    };

    bool is_ready() const { return !stop_.stop_requested() && has_work(); }

    const AsyncStage* downstream_;
    std::stop_source stop_;
    std::stop_callback<PassStopOn> link_;
  };

  /// The pool's threads work outside any call of `next`, so they need a context of their own, which is
  /// `worker_context`.
  PipelineScheduler(std::optional<PoolRef> pool, IteratorContext worker_context, MemoryBudget its_budget);
  PipelineScheduler(const PipelineScheduler&) = delete;
  PipelineScheduler(PipelineScheduler&&) = delete;
  PipelineScheduler& operator=(const PipelineScheduler&) = delete;
  PipelineScheduler& operator=(PipelineScheduler&&) = delete;
  ~PipelineScheduler() { group_->join(job_); }

  /// The elements that stages buffer count against it.
  const MemoryBudget budget;

  const IteratorContext& worker_context() const { return worker_context_; }
  /// The workers, and the thread that reads the iterator.
  int thread_count() const { return group_->thread_count(); }

  /// Whether the pipeline can go on in this process, which must be asked before locking or destroying it. In the child
  /// of a `fork` it goes on without the pool, unless a thread was in the middle of an element, which nobody can finish.
  bool is_usable() noexcept;

  [[nodiscard]] Lock lock() { return group_->lock(); }

  // The rest is called with the lock.

  void add(AsyncStage& stage) { stages_.push_back(&stage); }
  void remove(AsyncStage& stage) { std::erase(stages_, &stage); }

  /// Whether that thread is inside a stage's `work`.
  bool is_running_on(std::thread::id thread) const { return std::ranges::count(busy_threads_, thread) > 0; }

  /// Tells the threads that wait that something has changed.
  void notify_all() { group_->notify_all(); }
  /// Returns at the latest after a millisecond, so that the caller can check for a cancellation or a timeout.
  void wait(Lock& lock) { group_->wait_for(lock, std::chrono::milliseconds(1)); }
  /// Sees to it that a task is queued for each stage that has work. It releases the lock meanwhile.
  void request_workers(Lock& lock) noexcept;
  /// For the thread that needs the stage's next result: works on that stage, or on one that feeds it, or else waits.
  /// Since a thread only ever turns upstream, no two can wait for each other.
  void help_or_wait(const AsyncStage& needed, Lock& lock, const IteratorContext& context);

 private:
  struct WorkOnAll {
    PipelineScheduler* scheduler;
    void operator()() const { scheduler->work_on_all(); }
  };

  /// A stage with work that is `needed` or feeds it. If `needed` is null, any stage with work.
  AsyncStage* find_work(const AsyncStage* needed) const;
  void work_on(AsyncStage& stage, Lock& lock, Trace* trace, const RunControl* run);
  void work_on_all() noexcept;

  std::shared_ptr<ForkJoinGroup> group_;
  WorkOnAll task_{this};
  ForkJoinGroup::Job job_{task_, ForkJoinGroup::Job::Kind::divisible};
  IteratorContext worker_context_;
  std::vector<AsyncStage*> stages_;  // each comes before those that feed it
  std::vector<std::thread::id> busy_threads_;

  // The child of a `fork` cannot take the group's lock, so it decides by these.
  bool has_had_workers_ = thread_count() > 1;
  std::mutex fork_check_mutex_;  // only threads that read the iterator take it
  std::atomic<int> elements_under_way_ = 0;
};

}  // namespace runnel::detail
