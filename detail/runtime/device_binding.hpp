#pragma once

#include "operation.hpp"

namespace runnel::detail {

/// Binds the kernel of the operation's device, or else the CPU's. `needs` then says which device was chosen, and in
/// which memory each input and output must lie.
Launch bind_among_devices(const Operation& operation, const Operands& operands, const BindEnvironment& environment,
                          KernelNeeds& needs);

}  // namespace runnel::detail
