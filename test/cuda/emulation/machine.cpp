#include "machine.hpp"

#include "counts.hpp"
#include "emulated_runtime.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <system_error>
#include <utility>

namespace runnel::emulation {
namespace {

constexpr std::size_t region_bytes = std::size_t{1} << 38U;
constexpr std::size_t largest_block = std::size_t{1} << 31U;

void check_system(bool succeeded, const char* call) {
  if (!succeeded) throw std::system_error(errno, std::generic_category(), call);
}

std::byte* reserve_addresses() {
  void* start = mmap(nullptr, region_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  check_system(start != MAP_FAILED, "mmap");
  return static_cast<std::byte*>(start);
}

void protect(std::byte* start, std::size_t bytes, bool opens) {
  check_system(mprotect(start, bytes, opens ? PROT_READ | PROT_WRITE : PROT_NONE) == 0, "mprotect");
}

std::size_t whole_pages(std::size_t bytes) {
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  return (bytes / page + 1) * page;
}

}  // namespace

Memory::Memory() : device_{reserve_addresses()}, pinned_{reserve_addresses()} {}

void* Memory::allocate(Block block) {
  Region& region = block.gpu ? device_ : pinned_;
  if (block.bytes > largest_block || whole_pages(block.bytes) > region_bytes - region.used) return nullptr;
  const std::size_t bytes = whole_pages(block.bytes);
  std::byte* start = region.start + std::exchange(region.used, region.used + bytes);
  protect(start, bytes, true);
  std::memset(start, 0xff, bytes);
  protect(start, bytes, is_open_ || !block.gpu);
  blocks_.emplace(start, block);
  return start;
}

bool Memory::release(void* start, bool on_device) {
  const auto block = blocks_.find(static_cast<std::byte*>(start));
  if (block == blocks_.end() || block->second.gpu.has_value() != on_device) return false;
  const std::size_t bytes = whole_pages(block->second.bytes);
  check_system(madvise(start, bytes, MADV_DONTNEED) == 0, "madvise");
  protect(static_cast<std::byte*>(start), bytes, false);
  blocks_.erase(block);
  return true;
}

std::optional<Memory::Block> Memory::find(const void* start, std::size_t bytes) const {
  const auto* first = static_cast<const std::byte*>(start);
  auto after = blocks_.upper_bound(first);
  if (after == blocks_.begin()) return std::nullopt;
  const auto& [block_start, block] = *--after;
  if (static_cast<std::size_t>(first - block_start) + bytes > block.bytes) return std::nullopt;
  return block;
}

bool Memory::owns(const void* address) const {
  const auto is_in = [&](const Region& region) {
    return std::less_equal<const void*>()(region.start, address) &&
           std::less<const void*>()(address, region.start + region.used);
  };
  return is_in(device_) || is_in(pinned_);
}

void Memory::with_access(const Work& work) {
  if (std::exchange(is_open_, true)) {
    work();
    return;
  }
  protect(device_.start, device_.used, true);
  work();
  protect(device_.start, device_.used, false);
  is_open_ = false;
}

Machine::Machine() {
  for (int gpu = 0; gpu < gpu_count; ++gpu)
    default_streams.push_back(std::make_shared<CUstream_st>(CUstream_st{.gpu = gpu}));
}

std::shared_ptr<CUstream_st> Machine::find(cudaStream_t handle) const {
  if (handle == nullptr || handle == cudaStreamLegacy) return default_streams[this_thread().gpu];
  const auto found = streams.find(handle);
  return found == streams.end() ? nullptr : found->second;
}

void Machine::give(CUstream_st& stream, Work work) {
  if (stream.capture) {
    stream.capture->steps.push_back(std::move(work));
    return;
  }
  stream.waiting.push_back(as_call(std::move(work)));
  ++stream.given;
  if (&stream != default_streams[stream.gpu].get()) return;
  // The default stream takes turns with all streams but the non-blocking ones.
  for (const auto& [handle, other] : streams) {
    if (other->gpu == stream.gpu && (other->flags & cudaStreamNonBlocking) == 0) other->work_until(other->given);
  }
  stream.work_until(stream.given);
}

void Machine::launch(CUstream_st& stream, Work work) {
  if (!stream.capture) {
    const auto exchanges_beside = [&](const auto& other) {
      return other.second->has_exchange && other.second->gpu == stream.gpu && other.second.get() != &stream;
    };
    ++counts().launches;
    if (std::ranges::any_of(streams, exchanges_beside)) ++counts().launches_beside_nccl;
  }
  give(stream, std::move(work));
}

void Machine::finish_gpu(int gpu) {
  for (const auto& [handle, stream] : streams) {
    if (stream->gpu == gpu) stream->work_until(stream->given);
  }
}

Machine& machine() {
  static Machine the_machine;
  return the_machine;
}

ThreadState& this_thread() {
  thread_local ThreadState state;
  return state;
}

void enqueue(cudaStream_t stream, std::function<void()> work) {
  stream_call(stream, [&](const std::shared_ptr<CUstream_st>& found) {
    if (found->gpu != this_thread().gpu) return cudaErrorInvalidResourceHandle;
    machine().launch(*found, as_kernel(found->gpu, std::move(work)));
    return cudaSuccess;
  });
}

bool is_allocated(const void* start, std::size_t bytes) {
  const std::scoped_lock lock(machine().mutex);
  return machine().memory.find(start, bytes).has_value();
}

}  // namespace runnel::emulation

void CUstream_st::work_until(std::uint64_t count) {
  if (is_stalled()) std::abort();  // a real GPU would hang
  if (done >= count) return;
  runnel::emulation::machine().memory.with_access([&] {
    for (; done < count; ++done) {
      const runnel::emulation::Work work = std::move(waiting.front());
      waiting.pop_front();
      work();
    }
  });
}
