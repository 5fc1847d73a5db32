#pragma once

// Needs Boost on the include path.

#include <runnel/devices/pool.hpp>

// Boost 1.74 uses std::exchange without including it.
#include <utility>

#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>

namespace runnel {

/// Lends Runnel a Boost.Asio pool, which must outlive it.
///
///     boost::asio::thread_pool threads(4);
///     AsioPool pool(threads, 4);
///     const Session session(model, ThreadPoolCpu(pool));
class AsioPool {
 public:
  /// A run keeps up to `thread_count` threads busy, its caller included. Asio does not tell a pool's size.
  AsioPool(boost::asio::thread_pool& pool, int thread_count) : pool_(&pool), thread_count_(thread_count) {}

  int thread_count() const { return thread_count_; }
  void submit(Task task) const { boost::asio::post(*pool_, std::move(task)); }

 private:
  boost::asio::thread_pool* pool_;
  int thread_count_;
};

}  // namespace runnel
