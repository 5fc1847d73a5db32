#pragma once

#include <runnel/devices/pool.hpp>

#include <tbb/task_arena.h>

#include <utility>

/// Lends Runnel the threads of a oneTBB arena, which must outlive it.
class TbbPool {
 public:
  explicit TbbPool(tbb::task_arena& arena) : arena_(&arena) {}

  /// An arena counts the thread that enters it, as Runnel does.
  int thread_count() const { return arena_->max_concurrency(); }
  void submit(runnel::Task task) const { arena_->enqueue(std::move(task)); }

 private:
  tbb::task_arena* arena_;
};

static_assert(runnel::Pool<TbbPool>);
