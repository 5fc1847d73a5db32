#pragma once

#include <runnel/kernels/kernel_set.hpp>

namespace runnel::detail::nvidia {

/// What a node adds to a cluster on the GPU, which has no outputs if it cannot be part of one. In half precision that
/// is the CPU's formula for float32, with a term that rounds each result.
Formula formula_on_gpu(const KernelEntry& cpu_kernel, const Operands& operands, InstructionSet instructions);

}  // namespace runnel::detail::nvidia
