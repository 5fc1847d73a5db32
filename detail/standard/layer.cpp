#include "families.hpp"

#include <runnel/kernels/cpu/audio.hpp>
#include <runnel/kernels/cpu/convolution.hpp>
#include <runnel/kernels/cpu/depthwise.hpp>
#include <runnel/kernels/cpu/normalize.hpp>
#include <runnel/kernels/cpu/pool.hpp>
#include <runnel/kernels/cpu/resize.hpp>

void runnel::detail::add_layer_kernels(KernelTable& table) {
  table.add<Cpu>(ConvolutionOps{});
  table.add<Cpu>(PoolOps{});
  table.add<Cpu>(NormalizeOps{});
  table.add<Cpu>(ResizeOps{});
  table.add<Cpu>(AudioOps{});
}
