#pragma once

// Finds the groups of steps that can be fused into clusters.

#include "../ir/sample_sizes.hpp"
#include "../kernels/cluster.hpp"
#include "pipeline.hpp"

#include <vector>

namespace runnel::detail {

/// Steps that can all be computed together, at the position of the last of them.
struct StepGroup {
  struct Member {
    StepId id;
    Formula formula;
  };

  std::vector<Member> members;  // in the program's order
  Domain domain;
};

struct StepGroups {
  std::vector<StepGroup> groups;  // in the order of their last steps
  /// For each value, `uses` counts the steps and fetches that need it, and `outside_uses` counts those of them that are
  /// outside the group that computes it.
  std::vector<int> uses;
  std::vector<int> outside_uses;
  /// For each step, whether it may yet join a group once the sizes are known.
  std::vector<bool> is_undecided;
  /// For each value, whether such a step reads it.
  std::vector<bool> has_undecided_user;
};

/// Groups the steps that have formulas, in one sweep. `samples` is null if the program is already specialised to its
/// real sizes.
StepGroups find_groups(Rewriter& rewriter, const PassContext& context, SampleSizes* samples);

}  // namespace runnel::detail
