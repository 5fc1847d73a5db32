#include "families.hpp"

#include <runnel/kernels/cpu/volume.hpp>

void runnel::detail::add_volume_kernels(KernelTable& table) { table.add<Cpu>(VolumeOps{}); }
