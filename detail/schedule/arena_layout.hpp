#pragma once

#include <runnel/detail/core/buffer.hpp>

#include <cstddef>
#include <iterator>
#include <map>
#include <set>
#include <utility>

namespace runnel::detail {

/// A best-fit allocator of offsets, for planning an arena before it is allocated. It holds the arena's free ranges.
class ArenaAllocator {
 public:
  /// Returns an offset for `bytes`, in the smallest gap that fits. If none does, it grows the arena's `size`.
  std::size_t take(std::size_t bytes, std::size_t& size) {
    bytes = round_up(bytes, Buffer::alignment);
    if (bytes == 0) return 0;
    if (const auto fit = by_size_.lower_bound({bytes, 0}); fit != by_size_.end()) {
      const auto [gap, offset] = *fit;
      close(by_offset_.find(offset));
      if (gap > bytes) open(offset + bytes, gap - bytes);
      return offset;
    }
    std::size_t offset = size;
    if (!by_offset_.empty() && end_of(std::prev(by_offset_.end())) == size) {
      offset = by_offset_.rbegin()->first;
      close(std::prev(by_offset_.end()));
    }
    size = checked_bytes(offset + bytes, 1);
    return offset;
  }

  void release(std::size_t offset, std::size_t bytes) {
    std::size_t end = offset + round_up(bytes, Buffer::alignment);
    if (end == offset) return;
    if (const auto after = by_offset_.find(end); after != by_offset_.end()) {
      end = end_of(after);
      close(after);
    }
    if (const auto next = by_offset_.lower_bound(offset);
        next != by_offset_.begin() && end_of(std::prev(next)) == offset) {
      offset = std::prev(next)->first;
      close(std::prev(next));
    }
    open(offset, end - offset);
  }

  void take_over(ArenaAllocator& other) {
    if (other.by_offset_.size() > by_offset_.size()) std::swap(*this, other);
    for (const auto& [offset, bytes] : std::exchange(other, {}).by_offset_) release(offset, bytes);
  }

 private:
  using Gap = std::map<std::size_t, std::size_t>::iterator;

  static std::size_t end_of(Gap gap) { return gap->first + gap->second; }
  void open(std::size_t offset, std::size_t bytes) {
    by_offset_.emplace(offset, bytes);
    by_size_.emplace(bytes, offset);
  }
  void close(Gap gap) {
    by_size_.erase({gap->second, gap->first});
    by_offset_.erase(gap);
  }

  std::map<std::size_t, std::size_t> by_offset_;
  std::set<std::pair<std::size_t, std::size_t>> by_size_;
};

}  // namespace runnel::detail
