#pragma once

// Putting a thread to sleep and waking it takes tens of microseconds, so short waits are spent awake.

#include <chrono>
#include <mutex>

namespace runnel::detail {

inline constexpr std::chrono::microseconds spinning_patience(100);

inline void relax_processor() {
#if defined(__x86_64__) || defined(__i386__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("isb");
#endif
}

/// Returns whether `is_done` became true soon enough.
template <class IsDone>
bool spin_until(const IsDone& is_done, std::chrono::microseconds patience = spinning_patience) {
  using Clock = std::chrono::steady_clock;
  constexpr int tries_per_look_at_clock = 64;
  Clock::time_point end;
  for (int tries = 1; !is_done(); ++tries) {
    relax_processor();
    if (tries == tries_per_look_at_clock) end = Clock::now() + patience;
    if (tries % tries_per_look_at_clock == 0 && Clock::now() > end) return false;
  }
  return true;
}

/// For a mutex that is only ever held for a few instructions.
inline void lock_soon(std::unique_lock<std::mutex>& lock) {
  if (!spin_until([&] { return lock.try_lock(); })) lock.lock();
}

[[nodiscard]] inline std::unique_lock<std::mutex> lock_soon(std::mutex& mutex) {
  std::unique_lock lock(mutex, std::defer_lock);
  lock_soon(lock);
  return lock;
}

}  // namespace runnel::detail
