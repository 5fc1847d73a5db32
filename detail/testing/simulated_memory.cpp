#include "simulated_memory.hpp"

#include <runnel/core/status.hpp>

#include <sys/mman.h>

#include <cstring>
#include <functional>
#include <iterator>

namespace runnel::detail {
namespace {
constexpr int poison = 0xFF;  // NaN in every float
}  // namespace

void SimulatedMemory::Unmap::operator()(std::byte* pages) const { munmap(pages, bytes); }

void SimulatedMemory::Block::set_open(bool is_open) const {
  if (kind == Stream::Memory::device) return;
  if (mprotect(pages.get(), size(), is_open ? PROT_READ | PROT_WRITE : PROT_NONE) != 0) {
    fail(Code::resource_exhausted, "cannot change the protection of simulated staging memory");
  }
}

void* SimulatedMemory::allocate(Stream::Memory kind, std::size_t bytes) {
  void* const pages = mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) return nullptr;
  Block block{kind, {static_cast<std::byte*>(pages), Unmap{bytes}}};
  const bool is_device = kind == Stream::Memory::device;
  if (is_device && !status_of([&] { block.contents = Buffer(bytes); }).ok()) return nullptr;
  block.set_open(true);
  std::memset(is_device ? block.contents.data() : pages, poison, bytes);
  blocks_.emplace(static_cast<std::byte*>(pages), std::move(block));
  return pages;
}

const SimulatedMemory::Block* SimulatedMemory::find(const void* address, std::size_t bytes) const {
  const auto* const start = static_cast<const std::byte*>(address);
  const auto after = blocks_.upper_bound(start);
  if (after == blocks_.begin()) return nullptr;
  const auto& [first, block] = *std::prev(after);
  return std::less_equal()(start + bytes, first + block.size()) ? &block : nullptr;
}

bool SimulatedMemory::is_device(const void* address) const {
  const Block* const block = find(address, 1);
  return block != nullptr && block->kind == Stream::Memory::device;
}

std::byte* SimulatedMemory::contents(const void* address, std::size_t bytes) const {
  const Block* const block = find(address, bytes);
  if (block == nullptr || block->kind != Stream::Memory::device) {
    fail(Code::internal, "the simulated GPU was given {} bytes that are not in its memory, or no longer", bytes);
  }
  return block->contents.data() + (static_cast<const std::byte*>(address) - block->pages.get());
}

void SimulatedMemory::lend(const void* address, Stream::Mark until) {
  const Block* const block = find(address, 1);
  if (block == nullptr || block->kind == Stream::Memory::device) return;
  blocks_.at(block->pages.get()).lent_until = until;
  block->set_open(false);
}

void SimulatedMemory::take_back(Stream::Mark finished) {
  for (auto& [address, block] : blocks_) {
    if (block.lent_until == 0 || block.lent_until > finished) continue;
    block.lent_until = 0;
    block.set_open(true);
  }
}

void SimulatedMemory::copy(const SimulatedMemory& source, const void* from, void* to, std::size_t bytes) const {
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
