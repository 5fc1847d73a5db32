#pragma once

#include "../ir/colocation.hpp"
#include "../ir/program.hpp"

namespace runnel::detail {

/// Gives each kernel step a device that has a kernel for its op. Binding may still move it to the CPU, for its dtypes
/// or shapes.
void place_steps(Program& program, const DeviceSet& devices, Colocation& colocation);

/// The same, if the one device is a CPU.
void place_steps_on_host(Program& program, const DeviceSet& devices);

/// Without soft placement, a node can ask only for that CPU.
void require_asks_for_host(const Node& node, const DeviceSet& devices);

}  // namespace runnel::detail
