#pragma once

#include "gpu_stream.hpp"

#ifndef __CUDACC__
#include "emulated_runtime.hpp"
#endif

#include <algorithm>

namespace runnel::detail::nvidia {

#ifdef __CUDACC__

template <class Body>
__global__ void for_each_kernel(Index count, Body body) {
  const Index stride = Index{gridDim.x} * blockDim.x;
  for (Index i = Index{blockIdx.x} * blockDim.x + threadIdx.x; i < count; i += stride) body(i);
}

/// Queues `body(i)` for each `i` below `count`, in any order. The body is a functor with a `__device__` call operator.
template <class Body>
void for_each(const GpuStream& stream, Index count, const Body& body) {
  constexpr Index threads = 256;
  constexpr Index most_blocks = Index{1} << 20U;
  if (count == 0) return;
  const auto blocks = static_cast<unsigned>(std::min(ceil_div(count, threads), most_blocks));
  for_each_kernel<<<blocks, threads, 0, stream.handle()>>>(count, body);
  check(cudaGetLastError(), "launching a kernel");
}

#else

/// For the tests' emulation of a GPU, which builds the same kernels with the host's compiler.
template <class Body>
void for_each(const GpuStream& stream, Index count, const Body& body) {
  emulation::enqueue(stream.handle(), [=] {
    for (Index i = 0; i < count; ++i) body(i);
  });
}

#endif

}  // namespace runnel::detail::nvidia
