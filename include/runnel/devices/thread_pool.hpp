#pragma once

#include <runnel/devices/pool.hpp>

#include <memory>

namespace runnel {

/// A pool for hosts that have none. A worker with nothing to do spins for a tenth of a millisecond, which is what makes
/// short loops worth dividing, and then sleeps.
///
///     ThreadPool pool(4);  // this thread, and three more
///     const Session session(model, ThreadPoolCpu(pool), ParallelExecutor(pool));
class ThreadPool {
 public:
  static constexpr int max_threads = 1024;

  /// Starts `thread_count - 1` workers, since the thread that calls `run` works too.
  explicit ThreadPool(int thread_count);
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool(ThreadPool&&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ThreadPool& operator=(ThreadPool&&) = delete;
  /// Waits for all the tasks that were submitted.
  ~ThreadPool();

  /// In the child of a `fork`, where the workers are gone, it is 1.
  int thread_count() const;
  /// With no worker, it calls the task itself. The task must not throw.
  void submit(Task task);

 private:
  class Workers;

  int thread_count_;
  std::unique_ptr<Workers> workers_;
};

}  // namespace runnel
