#pragma once

#include "home_process.hpp"

#include <runnel/core/function_ref.hpp>
#include <runnel/devices/pool.hpp>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>

namespace runnel::detail {

/// Fork and join on any pool. Jobs hang on a board, and the pool's tasks are helpers that look there when they start.
/// So a task that starts late finds nothing and ends, and nobody ever waits for one.
class Team : public std::enable_shared_from_this<Team> {
 public:
  /// It lies on the stack of the thread that calls `finish`. All but `work` and `kind` is guarded by the team's mutex.
  struct Job {
    enum class Kind : std::uint8_t {
      /// One call of `work` is enough; more only make it quicker.
      loop,
      /// Each place that is offered must be taken.
      steps,
    };

    FunctionRef<void()> work;  // does not throw
    Kind kind;
    int places = 0;
    int helpers = 0;
    Job* next = nullptr;
  };

  explicit Team(PoolRef pool) : pool_(pool) {}

  const PoolRef& pool() const { return pool_; }
  int size() const { return pool_.thread_count; }
  /// False in the child of a `fork`, where nothing may be offered.
  bool has_helpers() const { return size() > 1 && home_.is_current(); }
  bool shares_pool_with(const Team& other) const { return pool_.pool == other.pool_.pool; }

  /// Asks for `work` to be called that many more times.
  void offer(Job& job, int places) noexcept;
  /// Returns when nobody works on the job, and nobody will. While it waits for steps, it helps with loops.
  void finish(Job& job) noexcept;

 private:
  using Lock = std::unique_lock<std::mutex>;

  void recruit(Lock& lock) noexcept;
  void help() noexcept;
  void take_place(Job& job, Lock& lock) noexcept;
  void close_places(Job& job, int count);
  Job* open_loop() const;
  void announce();
  void spin_for_news(Lock& lock, std::chrono::microseconds patience);
  void wait_for_news(Lock& lock);

  PoolRef pool_;
  HomeProcess home_;
  std::mutex mutex_;
  std::condition_variable wake_;
  Job* board_ = nullptr;  // the jobs that have places
  int places_ = 0;
  int enlisted_ = 0;  // tasks that were submitted, and have not ended
  int expected_ = 0;  // those of them that have no job, and will look at the board
  alignas(64) std::atomic<unsigned> news_ = 0;
};

}  // namespace runnel::detail
