#include "families.hpp"

#include <runnel/kernels/cpu/activation_gradient.hpp>
#include <runnel/kernels/cpu/array_gradient.hpp>
#include <runnel/kernels/cpu/channel_gradient.hpp>
#include <runnel/kernels/cpu/layer_gradient.hpp>
#include <runnel/kernels/cpu/pool_gradient.hpp>
#include <runnel/kernels/cpu/update.hpp>
#include <runnel/kernels/cpu/volume_gradient.hpp>

void runnel::detail::add_training_kernels(KernelTable& table) {
  table.add<Cpu>(ActivationGradientOps{});
  table.add<Cpu>(ArrayGradientOps{});
  table.add<Cpu>(LayerGradientOps{});
  table.add<Cpu>(UpdateOps{});
  table.add<Cpu>(VolumeGradientOps{});
}
