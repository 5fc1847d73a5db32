#include "families.hpp"

#include <runnel/kernels/cpu/detection.hpp>
#include <runnel/kernels/cpu/quantized_layers.hpp>

void runnel::detail::add_quantized_kernels(KernelTable& table) {
  table.add<Cpu>(QuantizedLayerOps{});
  table.add<Cpu>(DetectionOps{});
  NarrowKernels::add_to<Cpu>(table);
}
