#pragma once

#include "../ir/program.hpp"
#include "../kernels/cluster.hpp"

#include <span>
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
  /// For each value, how often a live step or a fetch needs it; and how often one outside the group that computes it.
  std::vector<int> uses;
  std::vector<int> outside_uses;
};

/// Groups the live steps that have formulas, in one sweep.
StepGroups find_groups(const Program& program, std::span<Fact> facts, const std::vector<bool>& settled,
                       const std::vector<bool>& live, const BindEnvironment& environment);

}  // namespace runnel::detail
