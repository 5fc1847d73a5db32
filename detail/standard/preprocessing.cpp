#include "families.hpp"

#include <runnel/kernels/cpu/color.hpp>
#include <runnel/kernels/cpu/example.hpp>
#include <runnel/kernels/cpu/projective.hpp>
#include <runnel/kernels/cpu/random.hpp>
#include <runnel/kernels/cpu/rejection_samplers.hpp>
#include <runnel/kernels/cpu/summary.hpp>

void runnel::detail::add_preprocessing_kernels(KernelTable& table) {
  table.add<Cpu>(AugmentOps{});
  table.add<Cpu>(ExampleOps{});
  table.add<Cpu>(RandomOps{});
  table.add<Cpu>(RejectionSamplerOps{});
  table.add<Cpu>(SummaryOps{});
}
