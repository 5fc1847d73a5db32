#include <runnel/core/error.hpp>
#include <runnel/devices/thread_pool.hpp>

#include "home_process.hpp"
#include "spinning.hpp"

#include <atomic>
#include <condition_variable>
#include <deque>
#include <system_error>
#include <thread>
#include <vector>

namespace runnel {

class ThreadPool::Workers {
 public:
  Workers() = default;
  Workers(const Workers&) = delete;
  Workers(Workers&&) = delete;
  Workers& operator=(const Workers&) = delete;
  Workers& operator=(Workers&&) = delete;

  ~Workers() { end(); }

  const detail::HomeProcess home;

  void end() {
    {
      const std::scoped_lock lock(mutex_);
      is_ending_ = true;
    }
    wake_.notify_all();
    for (std::thread& thread : std::exchange(threads_, {})) thread.join();
  }

  void start_one() {
    threads_.emplace_back([this] {
      while (const Task task = next_task()) task();
    });
  }

  void submit(Task task) {
    std::unique_lock lock = detail::lock_soon(mutex_);
    tasks_.push_back(std::move(task));
    queued_.store(tasks_.size(), std::memory_order_relaxed);
    const bool needs_a_sleeper = tasks_.size() > spinning_;
    lock.unlock();
    if (needs_a_sleeper) wake_.notify_one();
  }

 private:
  /// Empty once the pool is ending and has no task left.
  Task next_task() {
    std::unique_lock lock = detail::lock_soon(mutex_);
    for (bool spins = true; tasks_.empty() && !is_ending_;) {
      if (!spins) {
        wake_.wait(lock);
        // It was woken for a task. If another thread was quicker, more are likely to follow.
        spins = true;
        continue;
      }
      ++spinning_;
      lock.unlock();
      spins = detail::spin_until([this] { return queued_.load(std::memory_order_relaxed) > 0; });
      detail::lock_soon(lock);
      --spinning_;
    }
    if (tasks_.empty()) return {};
    Task task = std::move(tasks_.front());
    tasks_.pop_front();
    queued_.store(tasks_.size(), std::memory_order_relaxed);
    return task;
  }

  std::mutex mutex_;
  std::condition_variable wake_;
  std::deque<Task> tasks_;
  std::size_t spinning_ = 0;
  bool is_ending_ = false;
  std::vector<std::thread> threads_;
  alignas(64) std::atomic<std::size_t> queued_ = 0;  // what spinning workers watch, on a cache line of its own
};

ThreadPool::ThreadPool(int thread_count) : thread_count_(thread_count), workers_(std::make_unique<Workers>()) {
  require(thread_count >= 1 && thread_count <= max_threads, "a pool can have from 1 to {} threads, not {}", max_threads,
          thread_count);
  try {
    for (int started = 1; started < thread_count; ++started) workers_->start_one();
  } catch (const std::system_error& error) {
    fail(Code::resource_exhausted, "cannot start {} threads: {}", thread_count - 1, error.what());
  }
}

ThreadPool::~ThreadPool() {
  if (workers_->home.is_current()) {
    workers_->end();  // a task that is still running may submit another, so `workers_` must stay until then
  } else {
    static_cast<void>(workers_.release());  // joining threads that are not in this process would never return
  }
}

int ThreadPool::thread_count() const { return thread_count_ > 1 && workers_->home.is_current() ? thread_count_ : 1; }

void ThreadPool::submit(Task task) {
  require(bool(task), "the task is empty");
  thread_count() == 1 ? task() : workers_->submit(std::move(task));
}

}  // namespace runnel
