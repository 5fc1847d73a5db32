#include "check.hpp"

#include <runnel/core/error.hpp>

namespace runnel::detail::nvidia {
namespace {

Code code_of(cudaError_t status) {
  switch (status) {
    case cudaErrorMemoryAllocation:
    case cudaErrorLaunchOutOfResources: return Code::resource_exhausted;
    case cudaErrorNoDevice:
    case cudaErrorInvalidDevice:
    case cudaErrorDevicesUnavailable:
    case cudaErrorInitializationError:
    case cudaErrorInsufficientDriver:
    case cudaErrorStubLibrary:
    case cudaErrorSystemNotReady:
    case cudaErrorSystemDriverMismatch:
    case cudaErrorNoKernelImageForDevice:
    case cudaErrorUnsupportedPtxVersion: return Code::unavailable;
    default: return Code::internal;
  }
}

}  // namespace

bool succeeded(cudaError_t status) noexcept {
  if (status != cudaSuccess) cudaGetLastError();  // reading CUDA's last error also clears it
  return status == cudaSuccess;
}

void check(cudaError_t status, std::string_view call) {
  if (succeeded(status)) return;
  fail(code_of(status), "{} failed: {} ({})", call, cudaGetErrorString(status), cudaGetErrorName(status));
}

}  // namespace runnel::detail::nvidia
