#pragma once

#include <runnel/core/status.hpp>
#include <runnel/detail/core/buffer.hpp>
#include <runnel/devices/stream.hpp>

#include <sys/mman.h>

#include <cstddef>
#include <cstring>
#include <functional>
#include <iterator>
#include <map>
#include <memory>
#include <utility>

namespace runnel::detail {

/// The blocks of one simulated GPU. The addresses of its own memory are pages that nobody may touch, and the contents
/// lie elsewhere. Staging memory is real, but closed to the host while the stream has it.
class SimulatedMemory {
 public:
  void* allocate(Stream::Memory kind, std::size_t bytes);
  void deallocate(void* block) noexcept { blocks_.erase(static_cast<std::byte*>(block)); }

  bool is_device(const void* address) const;
  /// Where the contents of device memory really are. Fails unless all the bytes are in one block.
  std::byte* contents(const void* address, std::size_t bytes) const;

  /// Closes the block, if it is staging memory, until the host has waited for the mark.
  void lend(const void* address, Stream::Mark until);
  /// Opens the staging blocks again whose marks the host has now waited for.
  void take_back(Stream::Mark finished);
  /// Copies between any of its blocks, or from the device memory of `source`.
  void copy(const SimulatedMemory& source, const void* from, void* to, std::size_t bytes) const;

 private:
  struct Unmap {
    std::size_t bytes;
    void operator()(std::byte* pages) const;
  };
  struct Block {
    Stream::Memory kind;
    std::unique_ptr<std::byte, Unmap> pages;
    Buffer contents{};
    Stream::Mark lent_until = 0;

    std::size_t size() const { return pages.get_deleter().bytes; }
    void set_open(bool is_open) const;
  };

  const Block* find(const void* address, std::size_t bytes) const;

  std::map<const std::byte*, Block> blocks_;
};

inline void SimulatedMemory::Unmap::operator()(std::byte* pages) const { munmap(pages, bytes); }

inline void SimulatedMemory::Block::set_open(bool is_open) const {
  if (kind == Stream::Memory::device) return;
  if (mprotect(pages.get(), size(), is_open ? PROT_READ | PROT_WRITE : PROT_NONE) != 0) {
    fail(Code::resource_exhausted, "cannot change the protection of simulated staging memory");
  }
}

inline void* SimulatedMemory::allocate(Stream::Memory kind, std::size_t bytes) {
  void* const pages = mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) return nullptr;
  Block block{kind, {static_cast<std::byte*>(pages), Unmap{bytes}}};
  const bool is_device = kind == Stream::Memory::device;
  if (is_device && !status_of([&] { block.contents = Buffer(bytes); }).ok()) return nullptr;
  block.set_open(true);
  constexpr int poison = 0xFF;  // NaN in every float
  std::memset(is_device ? block.contents.data() : pages, poison, bytes);
  blocks_.emplace(static_cast<std::byte*>(pages), std::move(block));
  return pages;
}

inline const SimulatedMemory::Block* SimulatedMemory::find(const void* address, std::size_t bytes) const {
  const auto* const start = static_cast<const std::byte*>(address);
  const auto after = blocks_.upper_bound(start);
  if (after == blocks_.begin()) return nullptr;
  const auto& [first, block] = *std::prev(after);
  return std::less_equal()(start + bytes, first + block.size()) ? &block : nullptr;
}

inline bool SimulatedMemory::is_device(const void* address) const {
  const Block* const block = find(address, 1);
  return block != nullptr && block->kind == Stream::Memory::device;
}

inline std::byte* SimulatedMemory::contents(const void* address, std::size_t bytes) const {
  const Block* const block = find(address, bytes);
  if (block == nullptr || block->kind != Stream::Memory::device) {
    fail(Code::internal, "the simulated GPU was given {} bytes that are not in its memory, or no longer", bytes);
  }
  return block->contents.data() + (static_cast<const std::byte*>(address) - block->pages.get());
}

inline void SimulatedMemory::lend(const void* address, Stream::Mark until) {
  const Block* const block = find(address, 1);
  if (block == nullptr || block->kind == Stream::Memory::device) return;
  blocks_.at(block->pages.get()).lent_until = until;
  block->set_open(false);
}

inline void SimulatedMemory::take_back(Stream::Mark finished) {
  for (auto& [address, block] : blocks_) {
    if (block.lent_until == 0 || block.lent_until > finished) continue;
    block.lent_until = 0;
    block.set_open(true);
  }
}

inline void SimulatedMemory::copy(const SimulatedMemory& source, const void* from, void* to, std::size_t bytes) const {
  const auto staging = [&](const void* address) {
    const Block* const block = find(address, bytes);
    return block != nullptr && block->kind == Stream::Memory::staging ? block : nullptr;
  };
  const Block* const on_host = staging(from) != nullptr ? staging(from) : staging(to);
  const void* const real_from = staging(from) != nullptr ? from : source.contents(from, bytes);
  void* const real_to = staging(from) == nullptr && on_host != nullptr ? to : contents(to, bytes);
  if (on_host != nullptr) on_host->set_open(true);
  std::memmove(real_to, real_from, bytes);
  if (on_host != nullptr) on_host->set_open(false);
}

}  // namespace runnel::detail
