#pragma once

#include "../core/object_pool.hpp"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <map>
#include <mutex>
#include <optional>

namespace runnel::detail {

/// Keeps the free blocks of a device, since drivers allocate slowly. A block can be used again at once: one stream does
/// all the work on it, in order. Any thread may give one back.
class BlockPool {
 public:
  struct Block {
    void* address = nullptr;
    std::size_t bytes = 0;
  };

  /// Sizes are an eighth apart, so that tensors of nearly one size share their blocks.
  static std::size_t block_bytes(std::size_t bytes) {
    const std::size_t step = std::max<std::size_t>(std::bit_floor(bytes) / 8, 512);
    return std::max<std::size_t>((bytes + step - 1) / step, 1) * step;
  }

  /// The free block of that size that was last given back, so that a run finds its tensors where the last one had
  /// them. Null if there is none.
  void* take(std::size_t bytes) {
    const std::scoped_lock lock(mutex_);
    const auto sized = sizes_.find(bytes);
    const std::optional<void*> address = sized != sizes_.end() ? sized->second.free.take() : std::nullopt;
    if (address) note_use(bytes);
    return address.value_or(nullptr);
  }

  /// Makes room for one more block, so that giving it back cannot fail.
  void expect(std::size_t bytes) {
    const std::scoped_lock lock(mutex_);
    SizeClass& size = sizes_[bytes];
    size.free.reserve(size.count + 1);
  }

  /// Counts a new block, which is in use.
  void add(std::size_t bytes) noexcept {
    const std::scoped_lock lock(mutex_);
    ++sizes_.find(bytes)->second.count;
    usage_.reserved += bytes;
    note_use(bytes);
  }

  void give_back(Block block) noexcept {
    const std::scoped_lock lock(mutex_);
    sizes_.find(block.bytes)->second.free.add(block.address);
    usage_.in_use -= block.bytes;
  }

  /// Forgets each free block, after passing it to `release`.
  template <class Release>
  void drain(const Release& release) {
    const std::scoped_lock lock(mutex_);
    for (auto& [bytes, size] : sizes_) {
      for (; const std::optional<void*> address = size.free.take(); --size.count) release(Block{*address, bytes});
    }
    usage_.reserved = usage_.in_use;
  }

  struct Usage {
    std::size_t in_use = 0;
    std::size_t most_in_use = 0;
    std::size_t reserved = 0;
  };
  Usage usage() const {
    const std::scoped_lock lock(mutex_);
    return usage_;
  }

 private:
  struct SizeClass {
    std::size_t count = 0;  // free or in use
    ObjectPool<void*> free;
  };

  void note_use(std::size_t bytes) { usage_.most_in_use = std::max(usage_.most_in_use, usage_.in_use += bytes); }

  mutable std::mutex mutex_;
  std::map<std::size_t, SizeClass> sizes_;
  Usage usage_;
};

}  // namespace runnel::detail
