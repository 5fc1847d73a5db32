#pragma once

#include <runnel/detail/threads/fork_join_group.hpp>
#include <runnel/devices/cpu.hpp>

#include <algorithm>
#include <array>
#include <atomic>
#include <exception>

namespace runnel::detail {

/// A loop that is cut into contiguous shards. Each thread starts on a shard of its own, the caller always on the first,
/// so that from one op to the next it meets the data that is in its cache. Then it steals from the other shards.
class ParallelLoop {
 public:
  /// Runs the loop on as many of the group's threads as its cost is worth, and throws the first error of its body.
  static void run(ForkJoinGroup& group, Index count, Cost cost, RangeBody body) {
    const auto most = static_cast<double>(std::min<Index>(count, group.thread_count()));
    const double worth = static_cast<double>(count) * cost.operations / least_shard_cost;
    if (most < 2 || !(worth >= 2)) return body(0, count);

    const auto threads = static_cast<int>(std::min(worth, most));
    ParallelLoop loop(count, cost, threads, body);
    if (!group.try_spawn(loop.job_, threads - 1)) return body(0, count);
    loop.work_from(0);
    group.join(loop.job_);
    if (loop.error_) std::rethrow_exception(loop.error_);
  }

  /// A worker's task.
  void operator()() const { work_from(started_tasks_.fetch_add(1, std::memory_order_relaxed) + 1); }

 private:
  /// Joining a loop costs a thread less than being handed a whole step.
  static constexpr double least_shard_cost = Cost::worth_a_thread / 2;
  static constexpr int max_shards = 16;

  struct alignas(64) Shard {
    std::atomic<Index> next;
    Index end;
  };

  ParallelLoop(Index count, Cost cost, int threads, RangeBody body)
      : body_(body), shard_count_(std::min(threads, int{max_shards})) {
    constexpr Index most_chunks_per_thread = 32;
    least_chunk_ =
        std::max(static_cast<Index>(least_shard_cost / cost.operations), count / threads / most_chunks_per_thread) + 1;
    divisor_ = Index{2} * ((threads + shard_count_ - 1) / shard_count_);
    const auto start = [&](int shard) {
      return count / shard_count_ * shard + count % shard_count_ * shard / shard_count_;
    };
    for (int i = 0; i < shard_count_; ++i) {
      shards_[i].next.store(start(i), std::memory_order_relaxed);
      shards_[i].end = start(i + 1);
    }
    is_first_shard_short_ = start(1) < 2 * least_chunk_;
  }

  void work_from(int first_shard) const noexcept {
    try {
      for (int i = 0; i < shard_count_; ++i) {
        // The caller takes a short shard whole, and to find that out would cost a worker a cache miss.
        const int shard = (first_shard + i) % shard_count_;
        if (shard != 0 || first_shard == 0 || !is_first_shard_short_) drain(shards_[shard]);
      }
    } catch (...) {
      if (!has_failed_.exchange(true)) error_ = std::current_exception();
    }
  }

  /// Chunks shrink as the shard does: long ones run best, and short ones let the threads end together.
  void drain(Shard& shard) const {
    for (Index first = shard.next.load(std::memory_order_relaxed); first < shard.end;) {
      Index last = first + std::max((shard.end - first) / divisor_, least_chunk_);
      if (shard.end - last < least_chunk_) last = shard.end;
      if (!shard.next.compare_exchange_weak(first, last, std::memory_order_relaxed)) continue;
      body_(first, last);
      first = last;
    }
  }

  RangeBody body_;
  int shard_count_;
  bool is_first_shard_short_ = false;
  Index least_chunk_ = 1;
  Index divisor_ = 2;  // a chunk is this fraction of what is left of its shard
  // A worker writes the job and the count as it starts. They share a cache line, apart from what the caller reads.
  alignas(64) ForkJoinGroup::Job job_{*this, ForkJoinGroup::Job::Kind::divisible};
  mutable std::atomic<int> started_tasks_ = 0;
  mutable std::atomic<bool> has_failed_ = false;
  mutable std::exception_ptr error_;
  mutable std::array<Shard, max_shards> shards_{};
};

}  // namespace runnel::detail
