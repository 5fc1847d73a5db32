#pragma once

#include "../ir/sample_sizes.hpp"
#include "../kernels/cluster.hpp"
#include "pipeline.hpp"

#include <vector>

namespace runnel::detail {

/// Steps that can all run in the turn of the last of them.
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
  /// For each value, how often a step or a fetch needs it; and how often one outside the group that computes it.
  std::vector<int> uses;
  std::vector<int> outside_uses;
  /// For each step, whether it may yet join a group once the sizes are known.
  std::vector<bool> is_undecided;
};

/// Groups the steps that have formulas, in one sweep. Without `samples`, the program has all the sizes that it will
/// get.
StepGroups find_groups(Rewriter& rewriter, const PassContext& context, SampleSizes* samples);

}  // namespace runnel::detail
