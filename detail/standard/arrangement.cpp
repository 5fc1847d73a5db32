#include "families.hpp"

#include <runnel/kernels/cpu/diagonal.hpp>
#include <runnel/kernels/cpu/index_math.hpp>
#include <runnel/kernels/cpu/reorder.hpp>

void runnel::detail::add_arrangement_kernels(KernelTable& table) {
  table.add<Cpu>(ReorderOps{});
  table.add<Cpu>(IndexMathOps{});
  table.add<Cpu>(DiagonalOps{});
}
