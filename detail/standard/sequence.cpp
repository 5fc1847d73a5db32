#include "families.hpp"

#include <runnel/kernels/cpu/ctc.hpp>
#include <runnel/kernels/cpu/dynamic_slice.hpp>
#include <runnel/kernels/cpu/in_place.hpp>

void runnel::detail::add_sequence_kernels(KernelTable& table) {
  table.add<Cpu>(CtcOps{});
  table.add<Cpu>(DynamicSliceOps{});
  table.add<Cpu>(InPlaceOps{});
}
