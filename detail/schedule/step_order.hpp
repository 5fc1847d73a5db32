#pragma once

#include "../ir/effects.hpp"

#include <array>
#include <cstddef>
#include <span>
#include <vector>

namespace runnel::detail {

/// Which steps of a schedule wait for which, when they may overlap.
///
/// The steps are dealt into a few lanes, in each of which they keep their order. Whether one step precedes another is
/// then one comparison, and the arena grows by no more than the number of lanes.
class StepOrder {
 public:
  static constexpr int max_lanes = 16;

  struct Links {
    std::vector<std::size_t> successors{};
    int predecessors = 0;
    bool is_cheap = true;
  };

  /// The dependency graph, which is all that a run needs of the order.
  struct Precedence {
    std::vector<std::size_t> first_steps;
    std::vector<Links> steps;
  };

  /// Adds the next step, which must wait for the given ones. Its cost is in the unit of `Cost`.
  void add(std::span<const StepId> needs, double cost);

  int lane(StepId step) const { return steps_[step].lane; }
  /// Whether `earlier` is `later`, or has ended before it starts.
  bool precedes(StepId earlier, StepId later) const { return steps_[later].latest[lane(earlier)] >= earlier; }

  bool saves_time() const;
  const Precedence& precedence() const { return precedence_; }

 private:
  struct LaneEntry {
    int lane = 0;
    double end = 0;                          // when it would end if every lane had a thread
    std::array<StepId, max_lanes> latest{};  // in each lane, the last step that precedes it
  };

  int choose_lane(const LaneEntry& step) const;

  std::vector<LaneEntry> steps_;
  std::vector<StepId> lane_ends_;
  Precedence precedence_;
  double total_cost_ = 0;
};

}  // namespace runnel::detail
