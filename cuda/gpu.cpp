#include "gpu_stream.hpp"

#include <runnel/cuda/gpu.hpp>

namespace runnel::cuda {

using detail::nvidia::GpuStream;

Gpu::Gpu(int ordinal, const GpuOptions& options)
    : Accelerator(std::make_unique<GpuStream>(ordinal, options), options.memory_limit) {}

int Gpu::count() {
  int count = 0;
  return detail::nvidia::succeeded(cudaGetDeviceCount(&count)) ? count : 0;
}

int Gpu::ordinal() const { return driver().ordinal(); }

CUstream_st* Gpu::stream() const { return driver().handle(); }

GpuStream& Gpu::driver() const { return static_cast<GpuStream&>(own_stream()); }

}  // namespace runnel::cuda
