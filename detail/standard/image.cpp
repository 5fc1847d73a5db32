#include "families.hpp"

#include <runnel/kernels/cpu/boxes.hpp>
#include <runnel/kernels/cpu/image_decoding.hpp>
#include <runnel/kernels/cpu/image_encoding.hpp>
#include <runnel/kernels/cpu/regions.hpp>
#include <runnel/kernels/cpu/resample.hpp>
#include <runnel/kernels/cpu/resample_gradient.hpp>

void runnel::detail::add_image_kernels(KernelTable& table) {
  table.add<Cpu>(ResampleOps{});
  table.add<Cpu>(ResampleGradientOps{});
  table.add<Cpu>(BoxOps{});
  table.add<Cpu>(RegionOps{});
#ifdef RUNNEL_WITH_IMAGES
  table.add<Cpu>(ImageDecodingOps{});
  table.add<Cpu>(ImageEncodingOps{});
#endif
}
