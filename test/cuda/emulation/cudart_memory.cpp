// Stands in for the calls of CUDA's runtime that concern devices, errors and memory.

#include "machine.hpp"

#include <algorithm>
#include <cstring>
#include <string_view>
#include <utility>

using namespace runnel::emulation;

namespace {

template <class Body>
cudaError_t device_call(int gpu, const Body& body) {
  return runtime_call([&] {
    if (gpu < 0 || gpu >= gpu_count) return cudaErrorInvalidDevice;
    body();
    return cudaSuccess;
  });
}

cudaError_t allocate_block(void** start, std::size_t bytes, std::optional<int> gpu) {
  return uncapturable_call([&] {
    *start = machine().memory.allocate({bytes, gpu});
    return *start != nullptr ? cudaSuccess : cudaErrorMemoryAllocation;
  });
}

cudaError_t free_block(void* start, bool on_device) {
  return uncapturable_call([&] {
    if (start == nullptr) return cudaSuccess;
    machine().finish_gpu(this_thread().gpu);
    return machine().memory.release(start, on_device) ? cudaSuccess : cudaErrorInvalidValue;
  });
}

enum class Place { pageable, pinned, device, invalid };

Place place_of(const void* start, std::size_t bytes) {
  if (const auto block = machine().memory.find(start, bytes)) return block->gpu ? Place::device : Place::pinned;
  return start == nullptr || machine().memory.owns(start) ? Place::invalid : Place::pageable;
}

bool fits_kind(cudaMemcpyKind kind, Place from, Place to) {
  if (from == Place::invalid || to == Place::invalid) return false;
  const bool from_device = kind == cudaMemcpyDeviceToHost || kind == cudaMemcpyDeviceToDevice;
  const bool to_device = kind == cudaMemcpyHostToDevice || kind == cudaMemcpyDeviceToDevice;
  return kind == cudaMemcpyDefault || (from_device == (from == Place::device) && to_device == (to == Place::device));
}

}  // namespace

cudaError_t cudaGetLastError() { return std::exchange(this_thread().last_error, cudaSuccess); }

const char* cudaGetErrorName(cudaError_t error) {
  switch (error) {
    case cudaSuccess: return "cudaSuccess";
    case cudaErrorInvalidValue: return "cudaErrorInvalidValue";
    case cudaErrorMemoryAllocation: return "cudaErrorMemoryAllocation";
    case cudaErrorInvalidDevice: return "cudaErrorInvalidDevice";
    case cudaErrorInvalidResourceHandle: return "cudaErrorInvalidResourceHandle";
    case cudaErrorStreamCaptureUnsupported: return "cudaErrorStreamCaptureUnsupported";
    case cudaErrorStreamCaptureInvalidated: return "cudaErrorStreamCaptureInvalidated";
    default: return "another error";
  }
}

const char* cudaGetErrorString(cudaError_t error) {
  return error == cudaSuccess ? "no error" : "the emulated GPU refuses it";
}

cudaError_t cudaDriverGetVersion(int* driverVersion) {
  *driverVersion = CUDART_VERSION;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int* count) {
  *count = gpu_count;
  return cudaSuccess;
}

cudaError_t cudaGetDevice(int* device) {
  *device = this_thread().gpu;
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
  return device_call(device, [&] { this_thread().gpu = device; });
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* prop, int device) {
  return device_call(device, [&] {
    *prop = {};
    std::ranges::copy(std::string_view("Emulated GPU"), std::begin(prop->name));
    prop->major = 9;
    prop->multiProcessorCount = 132;
    prop->warpSize = 32;
    prop->maxThreadsPerBlock = 1024;
    prop->sharedMemPerBlock = 48U << 10U;
    prop->unifiedAddressing = prop->canMapHostMemory = 1;
  });
}

cudaError_t cudaDeviceCanAccessPeer(int* canAccessPeer, int device, int peerDevice) {
  return device_call(peerDevice, [&] { *canAccessPeer = device != peerDevice ? 1 : 0; });
}

cudaError_t cudaDeviceEnablePeerAccess(int peerDevice, unsigned /*flags*/) {
  return device_call(peerDevice, [] {});
}

cudaError_t cudaMalloc(void** devPtr, std::size_t size) { return allocate_block(devPtr, size, this_thread().gpu); }

cudaError_t cudaHostAlloc(void** pHost, std::size_t size, unsigned /*flags*/) {
  return allocate_block(pHost, size, std::nullopt);
}

cudaError_t cudaFree(void* devPtr) { return free_block(devPtr, true); }

cudaError_t cudaFreeHost(void* ptr) { return free_block(ptr, false); }

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* ptr) {
  return runtime_call([&] {
    *attributes = {};
    if (const auto block = machine().memory.find(ptr, 1)) {
      attributes->type = block->gpu ? cudaMemoryTypeDevice : cudaMemoryTypeHost;
      attributes->device = block->gpu.value_or(0);
    }
    return cudaSuccess;
  });
}

cudaError_t cudaMemcpyAsync(void* dst, const void* src, std::size_t count, cudaMemcpyKind kind, cudaStream_t stream) {
  return stream_call(stream, [&](const std::shared_ptr<CUstream_st>& queue) {
    const Place from = place_of(src, count);
    const Place to = place_of(dst, count);
    if (!fits_kind(kind, from, to)) return cudaErrorInvalidValue;
    machine().launch(
        *queue, as_copy(from == Place::device, to == Place::device, count, [=] { std::memmove(dst, src, count); }));
    // CUDA is done with pageable memory when the call returns.
    if (from == Place::pageable || to == Place::pageable) queue->work_until(queue->given);
    return cudaSuccess;
  });
}

cudaError_t cudaMemsetAsync(void* devPtr, int value, std::size_t count, cudaStream_t stream) {
  return stream_call(stream, [&](const std::shared_ptr<CUstream_st>& queue) {
    if (!machine().memory.find(devPtr, count)) return cudaErrorInvalidValue;
    machine().launch(*queue, as_fill(count, [=] { std::memset(devPtr, value, count); }));
    return cudaSuccess;
  });
}
