#include "families.hpp"

#include <runnel/kernels/cpu/special.hpp>

void runnel::detail::add_special_kernels(KernelTable& table) {
  table.add<Cpu>(SpecialOps{});
  table.add<Cpu>(BitwiseOps{});
  table.add<Cpu>(ComplexOps{});
}
