#include "families.hpp"

#include <runnel/kernels/cpu/file.hpp>

void runnel::detail::add_file_kernels(KernelTable& table) { table.add<Cpu>(FileOps{}); }
