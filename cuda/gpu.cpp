#include "gpu_stream.hpp"

#include <runnel/cuda/gpu.hpp>

namespace runnel::cuda {

using detail::nvidia::driver_of;
using detail::nvidia::GpuStream;

Gpu::Gpu(int ordinal, const GpuOptions& options)
    : Accelerator(std::make_unique<GpuStream>(ordinal, options), options.memory_limit) {}

int Gpu::count() {
  int count = 0;
  return detail::nvidia::succeeded(cudaGetDeviceCount(&count)) ? count : 0;
}

int Gpu::ordinal() const { return driver_of(*this).ordinal(); }

CUstream_st* Gpu::stream() const { return driver_of(*this).handle(); }

}  // namespace runnel::cuda
