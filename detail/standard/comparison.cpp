#include "families.hpp"

#include <runnel/kernels/cpu/binary.hpp>
#include <runnel/kernels/cpu/cast.hpp>

void runnel::detail::add_comparison_kernels(KernelTable& table) {
  table.add<Cpu>(ComparisonOps{});
  table.add<Cpu>(CastOps{});
}
