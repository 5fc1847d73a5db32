#pragma once

#include "check.hpp"

#include <new>

namespace runnel::detail::nvidia {

/// Makes a GPU the thread's current one for a scope.
class CurrentGpu {
 public:
  explicit CurrentGpu(int ordinal) : CurrentGpu(ordinal, std::nothrow) { check(status_, "cudaSetDevice"); }
  /// For destructors. A GPU that cannot be made current has nothing left to free.
  CurrentGpu(int ordinal, std::nothrow_t /*tag*/) noexcept : ordinal_(ordinal), previous_(ordinal) {
    succeeded(cudaGetDevice(&previous_));
    // Also if it is the same, since a thread that is new to CUDA has no context yet, which the libraries need.
    status_ = cudaSetDevice(ordinal);
    succeeded(status_);
  }
  CurrentGpu(const CurrentGpu&) = delete;
  CurrentGpu(CurrentGpu&&) = delete;
  CurrentGpu& operator=(const CurrentGpu&) = delete;
  CurrentGpu& operator=(CurrentGpu&&) = delete;
  ~CurrentGpu() {
    if (previous_ != ordinal_) succeeded(cudaSetDevice(previous_));
  }

 private:
  int ordinal_;
  int previous_;
  cudaError_t status_;
};

using Event = Unique<cudaEvent_t, cudaEventDestroy>;

/// An event on the current GPU, which only orders work and keeps no time.
inline Event make_event() {
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "cudaEventCreateWithFlags");
  return Event(event);
}

/// Whether the work before the event is done. It throws if that work has failed.
inline bool has_passed(cudaEvent_t event) {
  const cudaError_t status = cudaEventQuery(event);
  if (status != cudaErrorNotReady) check(status, "the GPU's work");
  return succeeded(status);
}

}  // namespace runnel::detail::nvidia
