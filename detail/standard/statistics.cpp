#include "families.hpp"

#include <runnel/kernels/cpu/morphology.hpp>
#include <runnel/kernels/cpu/sparse_arithmetic.hpp>
#include <runnel/kernels/cpu/statistics.hpp>

void runnel::detail::add_statistics_kernels(KernelTable& table) {
  table.add<Cpu>(MorphologyOps{});
  table.add<Cpu>(SparseArithmeticOps{});
  table.add<Cpu>(StatisticsOps{});
}
