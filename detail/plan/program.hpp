#pragma once

#include "operation.hpp"

#include <algorithm>
#include <span>
#include <string>
#include <vector>

namespace runnel::detail {

using ValueId = int;
using StepId = int;

inline constexpr int none = -1;

struct Step {
  Operation operation;
  std::vector<ValueId> inputs;
  ValueId first_output = 0;
  /// It runs even if nothing reads its outputs: it is stateful, a target, or the source of a control edge.
  bool pinned = false;

  int output_count() const { return static_cast<int>(operation.output_dtypes.size()); }
  ValueId end_output() const { return first_output + output_count(); }

  std::span<Fact> outputs(std::span<Fact> facts) const { return facts.subspan(first_output, output_count()); }
  Operands operands(std::span<Fact> facts, FunctionRef<void(ValueId)> evaluate = evaluate_nothing) const {
    return {operation.attributes, facts, inputs, outputs(facts), evaluate};
  }
  /// Whether there is no need to run it.
  bool is_folded(std::span<Fact> facts) const {
    return output_count() > 0 && std::ranges::all_of(outputs(facts), [](const Fact& fact) { return bool(fact.value); });
  }
};

/// The part of a graph that one request needs, with numbers for names. The steps are in an order that honours every
/// data and control edge, and passes keep that order among stateful steps, so the control edges themselves are gone.
struct Program {
  struct Input {
    std::string name;
    ValueId value = 0;
    PartialShape declared_shape;
  };

  std::vector<Fact> values;
  std::vector<Step> steps;
  std::vector<Input> feeds;
  std::vector<ValueId> fetches;

  ValueId add_value(Fact fact) {
    values.push_back(std::move(fact));
    return static_cast<ValueId>(values.size()) - 1;
  }

  /// How often each value is an input or a fetch.
  std::vector<int> count_uses() const {
    std::vector<int> uses(values.size());
    for (const Step& step : steps) {
      for (const ValueId input : step.inputs) ++uses[input];
    }
    for (const ValueId fetch : fetches) ++uses[fetch];
    return uses;
  }

  /// For each step, whether it has to run, given the values that `facts` already holds.
  std::vector<bool> live_steps(std::span<Fact> facts) const {
    std::vector<bool> needed(values.size());
    for (const ValueId fetch : fetches) needed[fetch] = true;
    std::vector<bool> live(steps.size());
    for (std::size_t id = steps.size(); id-- > 0;) {
      const Step& step = steps[id];
      bool wanted = step.pinned;
      for (ValueId output = step.first_output; output < step.end_output(); ++output) wanted = wanted || needed[output];
      if (!wanted || step.is_folded(facts)) continue;
      live[id] = true;
      for (const ValueId input : step.inputs) needed[input] = true;
    }
    return live;
  }

  void keep_steps(const std::vector<bool>& kept) {
    std::vector<Step> remaining;
    for (std::size_t id = 0; id < steps.size(); ++id) {
      if (kept[id]) remaining.push_back(std::move(steps[id]));
    }
    steps = std::move(remaining);
  }
};

}  // namespace runnel::detail
