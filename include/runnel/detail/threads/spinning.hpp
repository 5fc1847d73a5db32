#pragma once

// Putting a thread to sleep and waking it takes tens of microseconds, so short waits are spent awake.

#include <chrono>
#include <mutex>

namespace runnel::detail {

/// How long a thread spins before it sleeps.
constexpr std::chrono::nanoseconds usual_spin_time() { return std::chrono::microseconds(100); }

inline void relax_processor() {
#if defined(__x86_64__) || defined(__i386__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("isb");
#endif
}

/// Returns whether `is_done` became true within about that time.
template <class IsDone>
bool spin_until(const IsDone& is_done, std::chrono::nanoseconds time = usual_spin_time()) {
  using Clock = std::chrono::steady_clock;
  constexpr int tries_per_look_at_clock = 64;
  Clock::time_point end;
  for (int tries = 1; !is_done(); ++tries) {
    relax_processor();
    if (tries == tries_per_look_at_clock) end = Clock::now() + time;
    if (tries % tries_per_look_at_clock == 0 && Clock::now() > end) return false;
  }
  return true;
}

/// Spins before it blocks, which suits a mutex that is only ever held for a few instructions.
inline void spin_then_lock(std::unique_lock<std::mutex>& lock) {
  if (!spin_until([&] { return lock.try_lock(); })) lock.lock();
}

[[nodiscard]] inline std::unique_lock<std::mutex> spin_then_lock(std::mutex& mutex) {
  std::unique_lock<std::mutex> lock(mutex, std::defer_lock);
  spin_then_lock(lock);
  return lock;
}

}  // namespace runnel::detail
