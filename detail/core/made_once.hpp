#pragma once

#include <atomic>
#include <mutex>

namespace runnel::detail {

/// A value that is made when a thread first asks for it. If making it throws, the next to ask tries again.
///
/// `std::call_once` cannot serve for this: after its function has thrown, the next call hangs under ThreadSanitizer and
/// with some C libraries (GCC's bug 66146).
template <class T>
class MadeOnce {
 public:
  template <class Make>
  const T& get(const Make& make) const {
    if (is_made_.load(std::memory_order_acquire)) return value_;
    const std::scoped_lock lock(mutex_);
    if (!is_made_.load(std::memory_order_relaxed)) {
      value_ = make();
      is_made_.store(true, std::memory_order_release);
    }
    return value_;
  }

 private:
  mutable std::atomic<bool> is_made_ = false;
  mutable std::mutex mutex_;
  mutable T value_{};
};

}  // namespace runnel::detail
