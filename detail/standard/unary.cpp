#include "families.hpp"

#include <runnel/kernels/cpu/unary.hpp>

void runnel::detail::add_unary_kernels(KernelTable& table) {
  table.add<Cpu>(UnaryOps{});
  table.add<Cpu>(ActivationOps{});
}
