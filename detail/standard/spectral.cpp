#include "families.hpp"

#include <runnel/kernels/cpu/spectral.hpp>

void runnel::detail::add_spectral_kernels(KernelTable& table) { table.add<Cpu>(SpectralOps{}); }
