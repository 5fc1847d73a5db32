#include "families.hpp"

#include <runnel/kernels/cpu/reduce.hpp>
#include <runnel/kernels/cpu/search.hpp>

void runnel::detail::add_reduction_kernels(KernelTable& table) {
  table.add<Cpu>(ReduceOps{});
  table.add<Cpu>(SearchOps{});
}
