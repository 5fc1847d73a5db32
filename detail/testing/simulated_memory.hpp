#pragma once

#include <runnel/detail/core/buffer.hpp>
#include <runnel/devices/stream.hpp>

#include <cstddef>
#include <map>
#include <memory>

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
  void take_back(Stream::Mark finished);
  /// Between any of its blocks, or from the device memory of `source`.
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

}  // namespace runnel::detail
