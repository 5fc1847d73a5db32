#include "families.hpp"

#include <runnel/kernels/cpu/boxes.hpp>
#include <runnel/kernels/cpu/image_decoding.hpp>
#include <runnel/kernels/cpu/resample.hpp>

void runnel::detail::add_image_kernels(KernelTable& table) {
  table.add<Cpu>(ResampleOps{});
  table.add<Cpu>(BoxOps{});
  table.add<Cpu>(ImageDecodingOps{});
}
