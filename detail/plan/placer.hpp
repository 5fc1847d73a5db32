#pragma once

#include "colocation.hpp"
#include "program.hpp"

namespace runnel::detail {

/// Gives each kernel step a device that has a kernel for its op. Binding may still move it to the CPU, for its dtypes
/// or shapes. The colocation is null if the program was lowered for one CPU.
void place_steps(Program& program, const DeviceSet& devices, Colocation* colocation);

}  // namespace runnel::detail
