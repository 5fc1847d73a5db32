#pragma once

#include <runnel/core/shape.hpp>

#include <atomic>
#include <bit>
#include <cstdint>

namespace runnel::detail {

/// Gives each running range of a parallel loop a slot of scratch memory that no other has. It gives the lowest free
/// one, so that a thread mostly gets memory that is still in its cache.
class SlotClaims {
 public:
  static constexpr Index max_slots = 32;

  int claim() {
    std::uint32_t taken = taken_.load();
    while (!taken_.compare_exchange_weak(taken, taken | (taken + 1))) {
    }
    return std::countr_one(taken);
  }
  void release(int slot) { taken_.fetch_and(~(std::uint32_t{1} << slot)); }

 private:
  std::atomic<std::uint32_t> taken_ = 0;
};

}  // namespace runnel::detail
