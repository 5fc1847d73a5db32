#pragma once

// Kernels in which a group of threads works on each item, such as a row.

#include "for_each.cuh"

#ifdef __CUDACC__
#include <cub/block/block_reduce.cuh>
#else
#include "emulated_block.hpp"
#endif

#include <algorithm>

namespace runnel::detail::nvidia {

/// A group that is a block of threads.
struct Block {
  static constexpr int size = 128;

  __device__ static Index rank() { return threadIdx.x; }

  /// All members call this together, and get the same total.
  template <class T, class Combine>
  __device__ static T reduce(T value, Combine combine) {
    using Reduce = cub::BlockReduce<T, size>;
    __shared__ typename Reduce::TempStorage storage;
    __shared__ T shared_total;
    value = Reduce(storage).Reduce(value, combine);
    if (threadIdx.x == 0) shared_total = value;
    __syncthreads();
    value = shared_total;
    __syncthreads();  // before the next call writes
    return value;
  }
};

/// A group of one thread.
struct SingleThread {
  static constexpr int size = 1;

  __device__ static Index rank() { return 0; }

  template <class T, class Combine>
  __device__ static T reduce(T value, Combine /*combine*/) {
    return value;
  }
};

template <class Body>
struct OnSingleThreads {
  Body body;

  __device__ void operator()(Index item) const { body(SingleThread(), item); }
};

template <class Body>
__global__ void for_each_block_kernel(Index count, Body body) {
  for (Index item = blockIdx.x; item < count; item += gridDim.x) body(Block(), item);
}

/// Queues `body(group, item)` on all members of a group, for each item below `count`. The groups are blocks or threads.
template <class Body>
void for_each_group(const GpuStream& stream, Index count, bool in_blocks, const Body& body) {
  if (!in_blocks || count == 0) return for_each(stream, count, OnSingleThreads<Body>{body});
  const auto blocks = static_cast<unsigned>(std::min(count, Index{1} << 20U));
#ifdef __CUDACC__
  for_each_block_kernel<<<blocks, Block::size, 0, stream.handle()>>>(count, body);
  check(cudaGetLastError(), "launching a kernel");
#else
  emulation::launch(stream.handle(), blocks, Block::size, [=] { for_each_block_kernel(count, body); });
#endif
}

/// Whether a block pays for this many neighbouring elements.
constexpr bool is_long(Index row) { return row >= 32; }

}  // namespace runnel::detail::nvidia
