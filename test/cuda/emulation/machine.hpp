#pragma once

// The state behind the stand-in for CUDA's runtime. Since that has no handle, there is one for the process.

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

namespace runnel::emulation {

using Work = std::function<void()>;

inline constexpr int gpu_count = 2;

/// The host cannot touch a device's memory except while a stream works, and no address is given out twice.
class Memory {
 public:
  struct Block {
    std::size_t bytes;
    std::optional<int> gpu;  // none for pinned memory of the host
  };

  Memory();

  /// Null if there is no room. The bytes read as NaN.
  void* allocate(Block block);
  bool release(void* start, bool on_device);
  /// The block that has all these bytes.
  std::optional<Block> find(const void* start, std::size_t bytes) const;
  /// Whether the address is, or was, in a block.
  bool owns(const void* address) const;
  void with_access(const Work& work);

 private:
  struct Region {
    std::byte* start;
    std::size_t used = 0;
  };

  Region device_;
  Region pinned_;
  std::map<const std::byte*, Block> blocks_;
  bool is_open_ = false;
};

}  // namespace runnel::emulation

struct CUgraph_st {
  std::vector<runnel::emulation::Work> steps;
};

struct CUstream_st {
  int gpu = 0;
  unsigned flags = 0;
  std::deque<runnel::emulation::Work> waiting{};
  std::uint64_t given = 0;
  std::uint64_t done = 0;
  std::unique_ptr<CUgraph_st> capture{};
  bool capture_failed = false;
  /// Shared with the streams that wait for this one. It is set by a collective that another rank never reaches.
  std::shared_ptr<bool> stall{};
  bool has_exchange = false;  // whether NCCL has given it work that no other stream waits for

  bool is_stalled() const { return stall != nullptr && *stall; }

  /// Does the first `count` of all the work that the stream was ever given.
  void work_until(std::uint64_t count);
};

namespace runnel::emulation {

struct ThreadState {
  int gpu = 0;
  cudaError_t last_error = cudaSuccess;
  CUstream_st* capturing = nullptr;
};

struct Machine {
  std::recursive_mutex mutex;
  Memory memory;
  std::map<cudaStream_t, std::shared_ptr<CUstream_st>> streams;
  std::vector<std::shared_ptr<CUstream_st>> default_streams;

  Machine();

  /// Null if the handle is not that of a live stream.
  std::shared_ptr<CUstream_st> find(cudaStream_t handle) const;
  void give(CUstream_st& stream, Work work);
  /// The same for what CUDA launches, as opposed to a wait.
  void launch(CUstream_st& stream, Work work);
  void finish_gpu(int gpu);
};

Machine& machine();
ThreadState& this_thread();

// The same work, of which CUPTI makes a record while it is asked to. A call may launch many kernels, as a graph.

Work as_call(Work work);
Work as_kernel(int gpu, Work work);
Work as_copy(bool from_device, bool to_device, std::size_t bytes, Work work);
Work as_fill(std::size_t bytes, Work work);

/// Makes a call of the runtime: alone, and keeping its failure for `cudaGetLastError`.
template <class Body>
cudaError_t runtime_call(const Body& body) {
  const std::scoped_lock lock(machine().mutex);
  const cudaError_t status = body();
  if (status != cudaSuccess && status != cudaErrorNotReady) this_thread().last_error = status;
  return status;
}

/// The same for a call that waits or allocates, which spoils a capture that the thread has begun.
template <class Body>
cudaError_t uncapturable_call(const Body& body) {
  return runtime_call([&]() -> cudaError_t {
    if (this_thread().capturing == nullptr) return body();
    this_thread().capturing->capture_failed = true;
    return cudaErrorStreamCaptureUnsupported;
  });
}

/// The same for a call on a stream, which the body is given.
template <class Body>
cudaError_t stream_call(cudaStream_t handle, const Body& body) {
  return runtime_call([&]() -> cudaError_t {
    const std::shared_ptr<CUstream_st> stream = machine().find(handle);
    return stream ? body(stream) : cudaErrorInvalidResourceHandle;
  });
}

}  // namespace runnel::emulation
