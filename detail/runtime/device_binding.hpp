#pragma once

#include "operation.hpp"

namespace runnel::detail {

/// Binds the kernel of the operation's device, or else the CPU's. `needs` then says which device was chosen, and in
/// which memory each input and output must lie.
Launch bind_among_devices(const Operation& operation, const Operands& operands, const BindEnvironment& environment,
                          KernelNeeds& needs);

/// Decides whether an accelerator's kernel only queues work. If so, it adds itself to the device's batch whenever there
/// is one. The operands of `op` are the values of any variables, and not their handles.
Launch joining_batches(Launch kernel, const Operation& operation, const Binding& op);

}  // namespace runnel::detail
