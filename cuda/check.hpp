#pragma once

#include <cuda_runtime_api.h>

#include <string_view>

namespace runnel::detail::nvidia {

/// Fails with the nearest of TensorFlow's codes, and names the call, unless it succeeded.
void check(cudaError_t status, std::string_view call);

}  // namespace runnel::detail::nvidia
