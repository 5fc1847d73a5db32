#pragma once

// The parts of the planner that only some kernels or devices need. Nothing else may name their functions, or every
// program would link them.

#include "clusters.hpp"
#include "line_chains.hpp"
#include "variable_access.hpp"

#include <memory>
#include <span>
#include <vector>

namespace runnel::detail {

class DeviceSet;
class Partitioner;
struct Draft;

struct ClusterPass {
  decltype(&fuse_clusters) fuse;
  decltype(&chain_line_kernels) chain_lines;
};

struct VariablePasses {
  decltype(&with_variable_values) with_values;
  decltype(&on_variables) bind;
  /// Fuses updates with the products before them, and lends values in place of copying them.
  void (*optimize)(Draft&, std::span<const ValueId> results, const BindEnvironment&);
};

/// For any policy but a single CPU.
struct DevicePasses {
  void (*join_ranks)(Program&, const DeviceSet&);
  Launch (*bind)(const Operation&, const Operands&, const BindEnvironment&, KernelNeeds&);
  std::unique_ptr<Partitioner> (*make_partitioner)(Draft&, const BindEnvironment&);
  /// Gives each accelerator its arena, and finds the stretches that can be recorded.
  void (*lay_out)(Draft&, std::span<const ValueId> results, bool is_nested);
};

}  // namespace runnel::detail
