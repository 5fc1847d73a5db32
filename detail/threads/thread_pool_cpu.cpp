#include <runnel/devices/thread_pool_cpu.hpp>

#include "team.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <exception>

namespace runnel {
namespace detail {
namespace {

/// Joining a loop costs less than being handed a step.
constexpr double least_share_cost = Cost::worth_a_thread / 2;

/// A loop in contiguous shares. Each thread starts on a share of its own, the caller always on the first, so that from
/// one op to the next it meets the data that is in its cache. Then it helps with the others.
class SharedLoop {
 public:
  SharedLoop(Index count, Cost cost, int threads, RangeBody body)
      : body_(body), share_count_(std::min(threads, max_shares)) {
    constexpr Index finest_part = 32;
    least_items_ = std::max(static_cast<Index>(least_share_cost / cost.operations), count / threads / finest_part) + 1;
    divisor_ = Index{2} * ((threads + share_count_ - 1) / share_count_);
    const auto start = [&](int share) {
      return count / share_count_ * share + count % share_count_ * share / share_count_;
    };
    for (int i = 0; i < share_count_; ++i) {
      shares_[i].next.store(start(i), std::memory_order_relaxed);
      shares_[i].end = start(i + 1);
    }
  }

  void lead() noexcept { work_from(0); }
  void help() noexcept { work_from(helpers_.fetch_add(1, std::memory_order_relaxed) + 1); }

  void rethrow() const {
    if (error_) std::rethrow_exception(error_);
  }

 private:
  static constexpr int max_shares = 16;

  struct alignas(64) Share {
    std::atomic<Index> next;
    Index end;
  };

  void work_from(int first) noexcept {
    try {
      for (int i = 0; i < share_count_; ++i) drain(shares_[(first + i) % share_count_]);
    } catch (...) {
      if (!has_failed_.exchange(true)) error_ = std::current_exception();
    }
  }

  /// Chunks shrink as the share does: long ones run best, and short ones let the threads end together.
  void drain(Share& share) const {
    for (Index first = share.next.load(std::memory_order_relaxed); first < share.end;) {
      Index last = first + std::max((share.end - first) / divisor_, least_items_);
      if (share.end - last < least_items_) last = share.end;
      if (!share.next.compare_exchange_weak(first, last, std::memory_order_relaxed)) continue;
      body_(first, last);
      first = last;
    }
  }

  RangeBody body_;
  int share_count_;
  Index least_items_ = 1;
  Index divisor_ = 2;
  std::atomic<int> helpers_ = 0;
  std::atomic<bool> has_failed_ = false;
  std::exception_ptr error_;
  std::array<Share, max_shares> shares_{};
};

}  // namespace
}  // namespace detail

detail::PoolRef ThreadPoolCpu::borrowed_pool() const { return team_->pool(); }

int ThreadPoolCpu::thread_count() const { return team_->size(); }

void ThreadPoolCpu::parallel_for(Index count, Cost cost, RangeBody body) const {
  const double worth = std::min(static_cast<double>(count) * cost.operations / detail::least_share_cost,
                                static_cast<double>(std::min<Index>(count, team_->size())));
  if (!(worth >= 2) || !team_->has_helpers()) {
    body(0, count);
    return;
  }
  const int threads = static_cast<int>(worth);
  detail::SharedLoop loop(count, cost, threads, body);
  const auto help = [&loop] { loop.help(); };
  detail::Team::Job job{help, detail::Team::Job::Kind::loop};
  team_->offer(job, threads - 1);
  loop.lead();
  team_->finish(job);
  loop.rethrow();
}

}  // namespace runnel
