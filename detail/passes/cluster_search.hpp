#pragma once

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
};

/// Groups the steps that have formulas, in one sweep.
StepGroups find_groups(const Rewriter& rewriter, const PassContext& context);

}  // namespace runnel::detail
