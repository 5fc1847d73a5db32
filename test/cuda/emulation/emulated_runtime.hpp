#pragma once

// What the stand-ins for NVIDIA's libraries, and the kernels that the host's compiler builds, need of the emulated GPU.

#include <cuda_runtime_api.h>

#include <cstddef>
#include <functional>

namespace runnel::emulation {

/// Work is done as late as CUDA allows: when something waits for it. A stream that is being captured keeps it instead,
/// for each launch of the graph. So it must hold copies of its arguments. A failure is left for `cudaGetLastError`.
void enqueue(cudaStream_t stream, std::function<void()> work);

/// Whether all the bytes lie in one block from `cudaMalloc` or `cudaHostAlloc`.
bool is_allocated(const void* start, std::size_t bytes);

}  // namespace runnel::emulation
