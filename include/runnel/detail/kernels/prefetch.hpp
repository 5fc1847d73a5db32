#pragma once

#include <runnel/core/shape.hpp>
#include <runnel/detail/core/buffer.hpp>

#include <cstddef>
#include <cstdint>

namespace runnel::detail {

/// Hides from the compiler how a value was computed. Otherwise GCC derives each pointer anew after a loop that advanced
/// it, and the arithmetic between two short loops takes longer than they do.
template <class T>
[[gnu::always_inline]] inline void optimization_barrier(T& value) {
  asm("" : "+r"(value));
}

/// Walks through memory that a loop prefetches while it computes. It holds an integer, since it may run past the end of
/// an array, which a pointer must not.
struct PrefetchCursor {
  std::uintptr_t address;
  Index step;  // in bytes

  static PrefetchCursor at(const void* start, Index step = 0) {
    return {reinterpret_cast<std::uintptr_t>(start), step};
  }

  /// Prefetches so many bytes into the L2 cache, and advances by one step.
  template <std::size_t bytes>
  [[gnu::always_inline]] void prefetch() {
    constexpr std::size_t line = Buffer::alignment;
    for (std::size_t i = 0; i < (bytes + line - 1) / line; ++i) {
      __builtin_prefetch(reinterpret_cast<const void*>(address + i * line), 0, 2);
    }
    address += step;
    optimization_barrier(address);
  }
};

}  // namespace runnel::detail
