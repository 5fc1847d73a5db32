#pragma once

// Indices that a kernel checks as it runs.

#include "gpu_stream.hpp"

#include <runnel/kernels/binding.hpp>

#include <cstdint>
#include <string>
#include <string_view>

namespace runnel::detail::nvidia {

/// What a kernel needs to report an index, or a `noun` like one, that is outside `[0, limit)`.
struct IndexCheck {
  Fault* fault = nullptr;
  std::int32_t number = 0;

  /// The error is thrown long after the step, so it has to name the node itself.
  static IndexCheck of(Binding& op, std::string_view noun, Index limit) {
    std::string node;  // its braces are doubled, since it becomes part of a format string
    for (const char letter : quote(internals(op).node())) node.append(letter == '{' || letter == '}' ? 2 : 1, letter);
    const std::string_view name = internals(op).environment().cpu_kernel->op.name;
    internals(op).needs().checks_data = true;
    auto& stream = op.stream<GpuStream>();
    return {stream.fault(),
            stream.fault_number(format("node {} ({}): the {} {} is outside [0, {})", node, name, noun, "{}", limit))};
  }

  /// Threads that race here have the same number, and any of their values will do.
  __device__ void report(Index value) const {
    volatile Fault& shared = *fault;
    if (shared.number != 0) return;
    shared.value = value;
#ifdef __CUDA_ARCH__
    __threadfence_system();
#endif
    shared.number = number;
  }
};

}  // namespace runnel::detail::nvidia
