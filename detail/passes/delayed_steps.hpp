#pragma once

#include "../ir/rewriter.hpp"

#include <set>
#include <vector>

namespace runnel::detail {

/// Steps that a pass moves as far down a program as it can, until it meets a step that must come after them.
class DelayedSteps {
 public:
  explicit DelayedSteps(Rewriter& rewriter) : rewriter_(&rewriter) {}

  void add(StepId id) {
    const Step& step = rewriter_->step(steps_.emplace_back(id));
    for (ValueId output = step.first_output; output < step.end_output(); ++output) outputs_.insert(output);
  }

  bool are_needed_by(const Step& step) const {
    const auto is_delayed = [this](ValueId value) { return outputs_.contains(value); };
    return is_delayed(step.guard) || std::ranges::any_of(step.inputs, is_delayed);
  }

  /// Moves them all, in their order, to just before a step, or to the end if `id` is `none`.
  void move_before(StepId id) {
    for (const StepId delayed : steps_) rewriter_->move(delayed, id);
    steps_.clear();
    outputs_.clear();
  }

 private:
  Rewriter* rewriter_;
  std::vector<StepId> steps_;
  std::set<ValueId> outputs_;
};

}  // namespace runnel::detail
