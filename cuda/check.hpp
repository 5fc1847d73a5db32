#pragma once

#include <cuda_runtime_api.h>

#include <memory>
#include <string_view>
#include <type_traits>

namespace runnel::detail::nvidia {

/// Fails with the nearest of TensorFlow's codes, and names the call, unless it succeeded.
void check(cudaError_t status, std::string_view call);

/// For a call whose failure is no error, or cannot be thrown. CUDA would otherwise report it after the next launch.
bool succeeded(cudaError_t status) noexcept;

template <auto destroy>
struct DestroyWith {
  void operator()(auto* handle) const noexcept { succeeded(destroy(handle)); }
};

/// A handle of CUDA's runtime, as in `Unique<cudaEvent_t, cudaEventDestroy>`.
template <class Handle, auto destroy>
using Unique = std::unique_ptr<std::remove_pointer_t<Handle>, DestroyWith<destroy>>;

}  // namespace runnel::detail::nvidia
