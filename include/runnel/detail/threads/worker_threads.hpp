#pragma once

#include <runnel/detail/threads/home_process.hpp>
#include <runnel/detail/threads/spinning.hpp>
#include <runnel/devices/pool.hpp>

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

namespace runnel::detail {

/// First in, first out. A `std::deque` would make every program that includes Runnel slower to compile.
class TaskQueue {
 public:
  std::size_t size() const { return incoming_.size() + outgoing_.size() - taken_; }

  void push(Task task) { incoming_.push_back(std::move(task)); }

  /// The oldest task, or an empty one if there is none.
  Task pop() {
    if (taken_ == outgoing_.size()) {
      outgoing_.clear();
      outgoing_.swap(incoming_);
      taken_ = 0;
    }
    Task task;
    if (!outgoing_.empty()) task.swap(outgoing_[taken_++]);
    return task;
  }

 private:
  std::vector<Task> incoming_;
  std::vector<Task> outgoing_;  // older than all the incoming ones
  std::size_t taken_ = 0;       // how many of the outgoing ones have been popped
};

/// The threads of a `ThreadPool`, and the tasks that wait for them.
class WorkerThreads {
 public:
  WorkerThreads() = default;
  WorkerThreads(const WorkerThreads&) = delete;
  WorkerThreads(WorkerThreads&&) = delete;
  WorkerThreads& operator=(const WorkerThreads&) = delete;
  WorkerThreads& operator=(WorkerThreads&&) = delete;
  ~WorkerThreads() { join(); }

  bool is_in_child_process() const { return !home_.is_current(); }

  void start(int count) {
    for (int i = 0; i < count; ++i) threads_.emplace_back([this] { run(); });
  }

  /// Returns when all tasks have run, also those that they submit meanwhile, and the threads have ended.
  void join() {
    std::unique_lock<std::mutex> lock(mutex_);
    is_ending_ = true;
    lock.unlock();
    wake_.notify_all();
    for (; !threads_.empty(); threads_.pop_back()) threads_.back().join();
  }

  void submit(Task task) {
    std::unique_lock<std::mutex> lock = spin_then_lock(mutex_);
    tasks_.push(std::move(task));
    queued_.store(tasks_.size(), std::memory_order_relaxed);
    const bool needs_a_sleeper = tasks_.size() > spinning_;
    lock.unlock();
    if (needs_a_sleeper) wake_.notify_one();
  }

 private:
  void run() {
    while (const Task task = next_task()) task();
  }

  /// It is empty once the pool is ending and has no task left.
  Task next_task() {
    std::unique_lock<std::mutex> lock = spin_then_lock(mutex_);
    for (bool spins = true; tasks_.size() == 0 && !is_ending_;) {
      if (!spins) {
        wake_.wait(lock);
        // It was woken for a task. If another thread was quicker, more are likely to follow.
        spins = true;
        continue;
      }
      ++spinning_;
      lock.unlock();
      spins = spin_until([this] { return queued_.load(std::memory_order_relaxed) > 0; });
      spin_then_lock(lock);
      --spinning_;
    }
    Task task = tasks_.pop();
    queued_.store(tasks_.size(), std::memory_order_relaxed);
    return task;
  }

  HomeProcess home_;
  std::mutex mutex_;
  std::condition_variable wake_;
  TaskQueue tasks_;
  std::size_t spinning_ = 0;  // threads that will see a new task without being woken
  bool is_ending_ = false;
  std::vector<std::thread> threads_;
  // The number of tasks. Spinning threads read it without the lock, so it has a cache line of its own.
  alignas(64) std::atomic<std::size_t> queued_ = 0;
};

}  // namespace runnel::detail
