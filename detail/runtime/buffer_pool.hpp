#pragma once

#include <runnel/detail/core/buffer.hpp>
#include <runnel/detail/core/memory_budget.hpp>

#include <memory>
#include <mutex>
#include <utility>
#include <vector>

namespace runnel::detail {

/// A workspace's memory for large values whose sizes only a run can tell. The heap would give their pages back to the
/// system, and touching new ones costs more than most ops. Like a `ListPool`, it holds what it hands out.
class BufferPool {
 public:
  static constexpr std::size_t least_bytes = std::size_t{32} << 10U;

  /// At least `bytes`, which count against the memory budget for as long as the buffer lives.
  std::shared_ptr<const Buffer> take(std::size_t bytes, const MemoryBudget& budget) {
    const std::scoped_lock lock(mutex_);
    Shared* fitting = nullptr;
    Shared* outgrown = nullptr;
    for (Shared& buffer : buffers_) {
      if (buffer.use_count() > 1) continue;
      if (buffer->size() < bytes) {
        if (outgrown == nullptr || buffer->size() > (*outgrown)->size()) outgrown = &buffer;
      } else if (buffer->size() / max_waste <= bytes && (fitting == nullptr || buffer->size() < (*fitting)->size())) {
        fitting = &buffer;
      }
    }
    if (fitting != nullptr) {
      Shared(*fitting).reset();  // orders this thread after those that have dropped their copies
      return *fitting;
    }
    if (outgrown != nullptr) buffers_.erase(buffers_.begin() + (outgrown - buffers_.data()));
    const auto counted = std::make_shared<Counted>(budget.reserve(bytes), bytes);
    Shared buffer(counted, &counted->buffer);
    // An idle buffer counts too, so the pool must leave most of the limit to others, and to the pools of other runs.
    const std::size_t limit = budget.limits().total_bytes;
    const bool has_room = this->bytes() + bytes <= limit / 8 && budget.has_room(limit / 2);
    if (has_room && buffers_.size() < max_buffers) buffers_.push_back(buffer);
    return buffer;
  }

  std::size_t bytes() const {
    std::size_t total = 0;
    for (const Shared& buffer : buffers_) total += buffer->size();
    return total;
  }

 private:
  using Shared = std::shared_ptr<const Buffer>;

  struct Counted {
    Counted(Reservation its_reservation, std::size_t bytes) : reservation(std::move(its_reservation)), buffer(bytes) {}

    Reservation reservation;
    Buffer buffer;
  };

  static constexpr std::size_t max_buffers = 32;
  static constexpr std::size_t max_waste = 4;

  std::mutex mutex_;
  std::vector<Shared> buffers_;
};

}  // namespace runnel::detail
