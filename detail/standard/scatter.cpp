#include "families.hpp"

#include <runnel/kernels/cpu/scatter.hpp>
#include <runnel/kernels/cpu/segment.hpp>

void runnel::detail::add_scatter_kernels(KernelTable& table) {
  table.add<Cpu>(ScatterOps{});
  table.add<Cpu>(VariableScatterOps{});
  table.add<Cpu>(SegmentOps{});
}
