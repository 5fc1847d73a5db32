#include "families.hpp"

#include <runnel/kernels/cpu/einsum.hpp>
#include <runnel/kernels/cpu/matmul.hpp>

void runnel::detail::add_product_kernels(KernelTable& table) { table.add<Cpu>(MatMulOps{}); }
