#include "families.hpp"

#include <runnel/kernels/cpu/detection.hpp>
#include <runnel/kernels/cpu/quantized_averages.hpp>
#include <runnel/kernels/cpu/quantized_layers.hpp>
#include <runnel/kernels/cpu/quantized_softmax.hpp>

void runnel::detail::add_quantized_kernels(KernelTable& table) {
  table.add<Cpu>(QuantizedLayerOps{});
  table.add<Cpu>(DetectionOps{});
  NarrowKernels::add_to<Cpu>(table);
}
