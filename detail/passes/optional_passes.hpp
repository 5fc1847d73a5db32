#pragma once

// The parts of the planner that only some kernels or policies need. Nothing else may name their functions, or every
// program would link them.

#include "../runtime/variable_access.hpp"
#include "../schedule/memory_plan.hpp"
#include "chain_lines.hpp"
#include "fuse_clusters.hpp"

#include <memory>
#include <span>
#include <vector>

namespace runnel::detail {

class Colocation;
class DeviceSet;
class Partitioner;
struct ScheduleBuilder;

struct ClusterPass {
  decltype(&fuse_clusters) fuse;
  decltype(&chain_line_kernels) chain_lines;
};

struct ProcessPasses {
  /// Starts each exchange where its node is, and ends it just before its result is read or another effect takes place.
  void (*split)(Program&);
  /// No thread works for an exchange, so each step that overlaps one moves it on.
  void (*advance_between_steps)(ScheduleBuilder&);
};

struct OverlapPass {
  decltype(&order_steps) order;
};

struct VariablePasses {
  decltype(&with_variable_values) with_values;
  decltype(&on_variables) bind;
  /// Fuses updates with the products before them, and lends values in place of copying them.
  void (*optimize)(ScheduleBuilder&, std::span<const ValueId> results, const BindEnvironment&);
};

/// For any policy but a single CPU.
struct DevicePasses {
  /// Has a program lowered, gives its steps their devices, and joins the ranks of its collectives.
  Program (*place)(FunctionRef<Program(Colocation*)> lower, const DeviceSet&);
  Launch (*bind)(const Operation&, const Operands&, const BindEnvironment&, KernelNeeds&);
  std::unique_ptr<Partitioner> (*make_partitioner)(ScheduleBuilder&, const BindEnvironment&);
  /// Gives each accelerator its arena, and finds the stretches that can be recorded.
  void (*lay_out)(ScheduleBuilder&, std::span<const ValueId> results, bool is_nested);
};

/// Those that any kernel of the program, its loops or its callees leads to, or null.
template <class Passes>
const Passes* passes_of(Program& program, const Passes* KernelEntry::* member) {
  const Passes* found = nullptr;
  program.each_part([&](const Program& part) {
    for (const Step& step : part.steps) found = found != nullptr ? found : step.operation.kernel->*member;
  });
  return found;
}

}  // namespace runnel::detail
