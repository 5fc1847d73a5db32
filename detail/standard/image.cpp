#include "families.hpp"

#include <runnel/kernels/cpu/boxes.hpp>
#include <runnel/kernels/cpu/image_decoding.hpp>
#include <runnel/kernels/cpu/resample.hpp>
#include <runnel/kernels/cpu/resample_gradient.hpp>

void runnel::detail::add_image_kernels(KernelTable& table) {
  table.add<Cpu>(ResampleOps{});
  table.add<Cpu>(ResampleGradientOps{});
  table.add<Cpu>(BoxOps{});
#ifdef RUNNEL_WITH_IMAGES
  table.add<Cpu>(ImageDecodingOps{});
#endif
}
