#include "families.hpp"

#include <runnel/kernels/cpu/binary.hpp>
#include <runnel/kernels/cpu/combine.hpp>

void runnel::detail::add_binary_kernels(KernelTable& table) {
  table.add<Cpu>(BinaryOps{});
  table.add<Cpu>(CombineOps{});
}
