#pragma once

#include "../core/object_pool.hpp"
#include "buffer_pool.hpp"
#include "list_pool.hpp"
#include "occupancy.hpp"

#include <runnel/detail/core/buffer.hpp>
#include <runnel/executors/workspace.hpp>

#include <memory>
#include <mutex>

namespace runnel::detail {

/// What a `Workspace` holds. It outlives a run and serves later ones, of any plan; it only grows.
class Scratchpad {
 public:
  std::byte* memory(std::size_t bytes, const MemoryBudget& budget) {
    if (memory_.data() == nullptr || memory_.size() < bytes) {
      // The old buffer is freed first, so that the old and the new never exist together.
      memory_ = Buffer();
      reservation_ = Reservation();
      Reservation reservation = budget.reserve(bytes);
      memory_ = Buffer(bytes);
      reservation_ = std::move(reservation);
    }
    return memory_.data();
  }
  std::size_t size() const { return memory_.size() + lists.bytes() + buffers.bytes(); }

  ListPool lists;
  BufferPool buffers;
  Occupancy occupancy;

 private:
  Buffer memory_;
  Reservation reservation_;
};

/// A session's scratchpads: as many as it has had runs at once.
class ScratchpadPool {
 public:
  /// A scratchpad that no other run can have while this lives.
  struct Lease {
    Scratchpad* pad;
    Occupancy::Hold hold{};                // set if it is a workspace's or a prepared call's
    std::shared_ptr<Scratchpad> pooled{};  // set if it is the pool's
  };

  /// Leases the caller's workspace if there is one, else `preferred` if that is free, and else a scratchpad of the
  /// pool.
  Lease lease(const Workspace* workspace, Scratchpad* preferred = nullptr);

 private:
  std::mutex mutex_;
  ObjectPool<std::shared_ptr<Scratchpad>> pads_;
};

}  // namespace runnel::detail
