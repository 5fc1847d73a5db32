#include "families.hpp"

#include <runnel/kernels/cpu/bins.hpp>
#include <runnel/kernels/cpu/loss.hpp>
#include <runnel/kernels/cpu/quantize.hpp>
#include <runnel/kernels/cpu/quantize_gradient.hpp>

void runnel::detail::add_measure_kernels(KernelTable& table) {
  table.add<Cpu>(BinOps{});
  table.add<Cpu>(LossOps{});
  table.add<Cpu>(QuantizeOps{});
  table.add<Cpu>(QuantizeGradientOps{});
}
