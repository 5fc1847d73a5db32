#pragma once

// The shape rules of the control-flow steps: branches, merges and loops.

#include "program.hpp"

#include <optional>
#include <span>
#include <vector>

namespace runnel::detail {

/// Returns what is known of a tensor that may be either `a` or `b`. The result never has a value.
Fact either_fact(const Fact& a, const Fact& b);

/// Returns which of a branch step's flags this input sets.
int select_branch(const Step& step, DType dtype, const Shape& shape, const void* data);

/// Gives values to those of a branch step's flags that are known before a run.
void infer_branch(const Step& step, std::span<Fact> facts);

/// The position of the one input that a merge step can give, if the others are known to be dead.
std::optional<int> only_choice(const Step& step, std::span<const Fact> facts);
void infer_merge(const Step& step, std::span<Fact> facts);

/// What is known of a loop's arguments in every iteration, and of its exits.
struct LoopFacts {
  std::vector<Fact> arguments;
  std::vector<Fact> exits;
};

LoopFacts analyse_loop(const Program& body, std::vector<Fact> inputs, StopCheck stop);

}  // namespace runnel::detail
