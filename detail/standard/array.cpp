#include "families.hpp"

#include <runnel/kernels/cpu/gather.hpp>
#include <runnel/kernels/cpu/inspect.hpp>
#include <runnel/kernels/cpu/join.hpp>
#include <runnel/kernels/cpu/pad.hpp>
#include <runnel/kernels/cpu/permute.hpp>
#include <runnel/kernels/cpu/slice.hpp>

void runnel::detail::add_array_kernels(KernelTable& table) {
  table.add<Cpu>(ViewOps{});
  table.add<Cpu>(InspectOps{});
  table.add<Cpu>(SliceOps{});
  table.add<Cpu>(JoinOps{});
  table.add<Cpu>(PadOps{});
  table.add<Cpu>(PermuteOps{});
  table.add<Cpu>(GatherOps{});
}
