#include "families.hpp"

#include <runnel/ops/composed.hpp>
#include <runnel/ops/eight_bit.hpp>
#include <runnel/ops/recurrent.hpp>
#include <runnel/ops/xla.hpp>

void runnel::detail::add_composed_ops(KernelTable& table) {
  table.add<Cpu>(ComposedOps{});
  table.add<Cpu>(EightBitOps{});
  table.add<Cpu>(RecurrentOps{});
  table.add<Cpu>(XlaOps{});
}
