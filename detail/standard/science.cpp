#include "families.hpp"

#include <runnel/kernels/cpu/linear_algebra.hpp>
#include <runnel/kernels/cpu/samplers.hpp>
#include <runnel/kernels/cpu/special_functions.hpp>

void runnel::detail::add_science_kernels(KernelTable& table) {
  table.add<Cpu>(GeneratorOps{});
  table.add<Cpu>(LinearAlgebraOps{});
  table.add<Cpu>(SamplerOps{});
  table.add<Cpu>(SpecialFunctionOps{});
}
