#pragma once

#include "cluster_search.hpp"

#include <algorithm>
#include <unordered_map>
#include <utility>
#include <vector>

namespace runnel::detail {

/// The formulas of a group's steps, joined into the one formula of a cluster.
struct JoinedFormula {
  Cluster cluster;
  std::vector<ValueId> inputs{};
  std::vector<int> reads{};  // how often the group reads each input

  /// A value that is needed outside the group, and the term that has its elements.
  struct Result {
    ValueId value;
    int term;
  };
  std::vector<Result> results{};

  JoinedFormula(const Rewriter& rewriter, StepGroup& group, const StepGroups& found) : cluster{{}, group.domain} {
    for (StepGroup::Member& member : group.members) append(rewriter.step(member.id), member.formula, found);
    std::vector<int>& outputs = cluster.formula.outputs;
    for (const auto [value, term] : results) {
      if (!cluster.formula.terms[term].is_given() && std::ranges::count(outputs, term) == 0) outputs.push_back(term);
    }
  }

 private:
  void append(const Step& step, Formula& formula, const StepGroups& found) {
    std::vector<int> numbers(formula.terms.size());
    // A slice that nothing reads is left out.
    for (std::size_t i = 0; i < formula.outputs.size(); ++i) {
      if (found.uses[step.first_output + i] == 0) numbers[formula.outputs[i]] = Term::absent;
    }
    for (std::size_t i = 0; i < numbers.size(); ++i) {
      if (numbers[i] == Term::absent) continue;
      Term& term = formula.terms[i];
      for (int* argument : {&term.x, &term.y, &term.condition}) {
        if (*argument != Term::absent) *argument = numbers[*argument];
      }
      numbers[i] = term.kind == Term::Kind::input ? read(step.inputs[term.position], term.dtype, std::move(term.shape))
                                                  : cluster.formula.add(std::move(term));
    }
    for (int i = 0; i < std::ssize(formula.outputs); ++i) {
      const ValueId value = step.first_output + i;
      int term = terms_[value] = numbers[formula.outputs[i]];
      if (found.outside_uses[value] == 0) continue;
      while (cluster.formula.terms[term].kind == Term::Kind::reshape) term = cluster.formula.terms[term].x;
      results.push_back({value, term});
    }
  }

  int read(ValueId value, DType dtype, Shape shape) {
    Formula& formula = cluster.formula;
    if (const auto own = terms_.find(value); own != terms_.end()) {
      const int term = own->second;
      return formula.terms[term].shape == shape ? term
                                                : formula.add({Term::Kind::reshape, dtype, std::move(shape), term});
    }
    const auto position = std::ranges::find(inputs, value) - inputs.begin();
    if (position == std::ssize(inputs)) {
      inputs.push_back(value);
      reads.push_back(0);
    }
    ++reads[position];
    return formula.add({.dtype = dtype, .shape = std::move(shape), .position = position});
  }

  std::unordered_map<ValueId, int> terms_{};
};

}  // namespace runnel::detail
