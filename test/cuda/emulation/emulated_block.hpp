#pragma once

// Blocks of threads that wait for each other, and the stand-in for what the kernels use of CUB.

#include <cuda_runtime.h>  // before the macros below, since it has parameters of the same names

#include <functional>

namespace runnel::emulation {

struct Coordinate {
  unsigned x;
};

/// Of the thread whose turn it is.
struct Position {
  Coordinate thread;
  Coordinate block;
  Coordinate blocks;
  Coordinate threads;
};

Position& position();

/// Returns when all threads of the block have come this far. They take turns, so a missing barrier shows.
void barrier();

/// Queues `body` for each thread of each block.
void launch(cudaStream_t stream, unsigned blocks, unsigned threads, std::function<void()> body);

}  // namespace runnel::emulation

// One block runs at a time.
#undef __shared__
#define __shared__ static
#define threadIdx (runnel::emulation::position().thread)
#define blockIdx (runnel::emulation::position().block)
#define gridDim (runnel::emulation::position().blocks)
#define __syncthreads runnel::emulation::barrier

namespace cub {

template <class T, int threads>
class BlockReduce {
 public:
  struct TempStorage {
    T values[threads];
  };

  explicit BlockReduce(TempStorage& storage) : storage_(&storage) {}

  /// Only thread 0 gets the total.
  template <class Combine>
  T Reduce(T value, Combine combine) {
    storage_->values[threadIdx.x] = value;
    __syncthreads();
    for (int other = 1; threadIdx.x == 0 && other < threads; ++other) value = combine(value, storage_->values[other]);
    return value;
  }

 private:
  TempStorage* storage_;
};

}  // namespace cub
