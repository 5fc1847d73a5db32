#include "step_order.hpp"

#include <algorithm>
#include <functional>

namespace runnel::detail {

void StepOrder::add(std::span<const StepId> needs, double cost) {
  const auto id = static_cast<StepId>(steps_.size());
  LaneEntry step;
  step.latest.fill(none);
  Links links{.is_cheap = cost < Cost::worth_a_thread};
  const auto wait_for = [&](StepId earlier) {
    if (step.latest[lane(earlier)] >= earlier) return;
    std::ranges::transform(step.latest, steps_[earlier].latest, step.latest.begin(), std::ranges::max);
    step.end = std::max(step.end, steps_[earlier].end);
    precedence_.steps[earlier].successors.push_back(id);
    ++links.predecessors;
  };
  // The latest steps come first, since waiting for them may make waiting for the others needless.
  std::vector<StepId> sorted(needs.begin(), needs.end());
  std::sort(sorted.begin(), sorted.end(), std::greater());
  std::ranges::for_each(sorted, wait_for);

  step.lane = choose_lane(step);
  if (step.lane == std::ssize(lane_ends_)) {
    lane_ends_.push_back(id);
  } else {
    wait_for(std::exchange(lane_ends_[step.lane], id));
  }
  step.latest[step.lane] = id;
  if (!links.is_cheap) {  // cheap steps never move to another thread, and so save no time
    step.end += cost;
    total_cost_ += cost;
  }
  if (links.predecessors == 0) precedence_.first_steps.push_back(id);
  precedence_.steps.push_back(std::move(links));
  steps_.push_back(step);
}

/// Prefers a lane whose last step this one must wait for anyway, then a new lane, and then the lane that is free first.
int StepOrder::choose_lane(const LaneEntry& step) const {
  StepId awaited = none;
  for (const StepId last : lane_ends_) {
    if (step.latest[lane(last)] == last) awaited = std::max(awaited, last);
  }
  if (awaited != none) return lane(awaited);
  if (lane_ends_.size() < max_lanes) return static_cast<int>(lane_ends_.size());
  return lane(std::ranges::min(lane_ends_, {}, [this](StepId last) { return steps_[last].end; }));
}

bool StepOrder::saves_time() const {
  double longest_path = 0;
  for (const StepId last : lane_ends_) longest_path = std::max(longest_path, steps_[last].end);
  return total_cost_ - longest_path >= std::max(Cost::worth_a_thread, total_cost_ / 100);
}

}  // namespace runnel::detail
