#pragma once

#include <runnel/core/error.hpp>
#include <runnel/detail/threads/worker_threads.hpp>
#include <runnel/devices/pool.hpp>

#include <memory>
#include <system_error>
#include <utility>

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
  explicit ThreadPool(int thread_count) : thread_count_(thread_count) {
    require(thread_count >= 1 && thread_count <= max_threads, "a pool can have from 1 to {} threads, not {}",
            int{max_threads}, thread_count);
    try {
      workers_->start(thread_count - 1);
    } catch (const std::system_error& error) {
      fail(Code::resource_exhausted, "cannot start {} threads: {}", thread_count - 1, error.what());
    }
  }
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool(ThreadPool&&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ThreadPool& operator=(ThreadPool&&) = delete;
  /// Waits for all the tasks that were submitted.
  ~ThreadPool() {
    if (workers_->is_in_child_process()) {
      static_cast<void>(workers_.release());  // joining threads that are not in this process would never return
    } else {
      workers_->join();  // a task that is still running may submit another, so `workers_` must stay until then
    }
  }

  /// In the child of a `fork`, where the workers are gone, it is 1.
  int thread_count() const { return thread_count_ == 1 || workers_->is_in_child_process() ? 1 : thread_count_; }
  /// With no worker, it calls the task itself. The task must not throw.
  void submit(Task task) {
    require(bool(task), "the task is empty");
    thread_count() == 1 ? task() : workers_->submit(std::move(task));
  }

 private:
  int thread_count_;
  std::unique_ptr<detail::WorkerThreads> workers_ = std::make_unique<detail::WorkerThreads>();
};

}  // namespace runnel
