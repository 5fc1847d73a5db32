#pragma once

#include "../core/object_pool.hpp"

#include <runnel/detail/core/buffer.hpp>
#include <runnel/detail/core/memory_budget.hpp>

#include <memory>
#include <mutex>
#include <utility>

namespace runnel::detail {

/// A workspace's memory for large values whose sizes only a run can tell. The heap would give their pages back to the
/// system, and touching new ones costs more than most ops. A buffer is free again when its last tensor is gone.
class BufferPool {
 public:
  static constexpr std::size_t least_bytes = std::size_t{32} << 10U;

  /// Returns a buffer of at least `bytes`, which counts against the memory budget for as long as it lives.
  std::shared_ptr<const Buffer> take(std::size_t bytes, const MemoryBudget& budget) {
    const std::scoped_lock lock(mutex_);
    const auto waste = [bytes](const Shared& buffer) {
      return buffer->size() >= bytes && buffer->size() / max_waste <= bytes ? Misfit(buffer->size() - bytes) : Misfit();
    };
    if (const Shared* const fitting = buffers_.find(waste)) return *fitting;
    // The new buffer replaces the largest that is too small, so that a value which grows leaves no trail of them.
    buffers_.take(
        [bytes](const Shared& buffer) { return buffer->size() < bytes ? Misfit(bytes - buffer->size()) : Misfit(); });
    const auto reserved = std::make_shared<ReservedBuffer>(budget.reserve(bytes), bytes);
    Shared buffer(reserved, &reserved->buffer);
    // An idle buffer counts too, so the pool must leave most of the limit to others, and to the pools of other runs.
    const std::size_t limit = budget.limits().total_bytes;
    const bool has_room = this->bytes() + bytes <= limit / 8 && budget.has_room(limit / 2);
    if (has_room && buffers_.size() < max_buffers) buffers_.add(buffer);
    return buffer;
  }

  std::size_t bytes() const {
    return buffers_.total_bytes([](const Shared& buffer) { return buffer->size(); });
  }

 private:
  using Shared = std::shared_ptr<const Buffer>;

  struct ReservedBuffer {
    ReservedBuffer(Reservation its_reservation, std::size_t bytes)
        : reservation(std::move(its_reservation)), buffer(bytes) {}

    Reservation reservation;
    Buffer buffer;
  };

  static constexpr std::size_t max_buffers = 32;
  static constexpr std::size_t max_waste = 4;  // a buffer may be so many times as large as was asked for

  std::mutex mutex_;
  ObjectPool<Shared> buffers_;
};

}  // namespace runnel::detail
