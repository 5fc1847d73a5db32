#pragma once

#include <concepts>
#include <functional>
#include <memory>
#include <utility>

namespace runnel {

/// Work for a pool. It does not throw.
using Task = std::function<void()>;

/// Threads that the host owns.
///
/// - `thread_count()` is how many threads may work on one run at once, the one that calls `run` included.
/// - `submit(task)` has the task called on any thread, at any time. Any thread may call it.
///
/// Runnel never waits for a task to start: what no other thread takes, the caller does itself. So a pool may be busy
/// or stopped, and a run may start on one of its own threads.
template <class P>
concept Pool = requires(P& pool, Task task) {
  { pool.thread_count() } -> std::convertible_to<int>;
  pool.submit(std::move(task));
};

namespace detail {

/// Any pool, borrowed.
struct PoolRef {
  void* pool;
  int thread_count;
  void (*submit)(void* pool, Task&& task);

  template <class P>
  static PoolRef to(P& pool) {
    static_assert(Pool<P>, "A pool needs `int thread_count()` and `void submit(runnel::Task)`.");
    return {const_cast<void*>(static_cast<const void*>(std::addressof(pool))), static_cast<int>(pool.thread_count()),
            [](void* erased, Task&& task) { static_cast<P*>(erased)->submit(std::move(task)); }};
  }
};

}  // namespace detail
}  // namespace runnel
