#pragma once

#include <cstddef>
#include <memory>
#include <new>

namespace runnel::detail {

/// Uninitialised memory that starts on a cache line.
class Buffer {
 public:
  static constexpr std::size_t alignment = 64;

  Buffer() = default;
  /// Fails with ResourceExhausted if the memory cannot be had.
  explicit Buffer(std::size_t bytes);

  std::byte* data() const { return data_; }
  std::size_t size() const { return size_; }

 private:
  struct Release {
    void operator()(void* block) const { ::operator delete(block); }
  };

  std::unique_ptr<void, Release> block_;
  std::byte* data_ = nullptr;
  std::size_t size_ = 0;
};

/// No buffer is larger. It is far past any machine's memory, and keeps sums of sizes from overflowing.
inline constexpr std::size_t max_buffer_bytes = std::size_t{1} << 40U;

/// The bytes of `count` elements, refused with ResourceExhausted past `max_buffer_bytes`.
std::size_t checked_bytes(std::size_t count, std::size_t element_bytes);

template <class T>
constexpr T ceil_div(T value, T divisor) {
  return value / divisor + (value % divisor > 0 ? 1 : 0);
}

template <class T>
constexpr T round_up(T value, T multiple) {
  return ceil_div(value, multiple) * multiple;
}

}  // namespace runnel::detail
