#pragma once

// Needs Eigen on the include path.

#include <runnel/devices/pool.hpp>

#include <unsupported/Eigen/CXX11/ThreadPool>

#include <utility>

namespace runnel {

/// Lends Runnel an Eigen pool, which must outlive it.
///
///     Eigen::ThreadPool threads(4);
///     EigenPool pool(threads);
///     const Session session(model, ThreadPoolCpu(pool));
class EigenPool {
 public:
  /// A run keeps as many threads busy as the pool has: its caller stands in for one of them.
  explicit EigenPool(Eigen::ThreadPoolInterface& pool) : EigenPool(pool, pool.NumThreads()) {}
  EigenPool(Eigen::ThreadPoolInterface& pool, int thread_count) : pool_(&pool), thread_count_(thread_count) {}

  int thread_count() const { return thread_count_; }
  void submit(Task task) const { pool_->Schedule(std::move(task)); }

 private:
  Eigen::ThreadPoolInterface* pool_;
  int thread_count_;
};

}  // namespace runnel
