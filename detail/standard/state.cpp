#include "families.hpp"

#include <runnel/kernels/cpu/collective.hpp>
#include <runnel/kernels/cpu/generate.hpp>
#include <runnel/kernels/cpu/list.hpp>
#include <runnel/kernels/cpu/nccl.hpp>
#include <runnel/kernels/cpu/optional.hpp>
#include <runnel/kernels/cpu/stack.hpp>
#include <runnel/kernels/cpu/variable.hpp>
#include <runnel/ops/control_flow.hpp>

void runnel::detail::add_state_kernels(KernelTable& table) {
  table.add<Cpu>(ControlFlowOps{});
  table.add<Cpu>(VariableOps{});
  table.add<Cpu>(ListOps{});
  table.add<Cpu>(StackOps{});
  table.add<Cpu>(GenerateOps{});  // here because ZerosLike makes lists too, whose code is then compiled once less
  table.add<Cpu>(OptionalOps{});
  table.add<Cpu>(NcclOps{});
  table.add<Cpu>(CollectiveOps{});
}
