#pragma once

// The shape rules of the steps that the planner runs itself.

#include "program.hpp"

#include <optional>
#include <span>
#include <vector>

namespace runnel::detail {

/// What is true of both, apart from their values.
Fact either_fact(const Fact& a, const Fact& b);

/// Which of a branch step's flags this input sets.
int select_branch(const Step& step, DType dtype, const Shape& shape, const void* data);

/// Fills in the flags that are known.
void infer_branch(const Step& step, std::span<Fact> facts);

/// The position of the one input that a merge step can give, if the others are known to be dead.
std::optional<int> only_choice(const Step& step, std::span<const Fact> facts);
void infer_merge(const Step& step, std::span<Fact> facts);

/// What holds in every trip of a loop.
struct LoopFacts {
  std::vector<Fact> arguments;
  std::vector<Fact> exits;
};

LoopFacts analyse_loop(const Program& body, std::vector<Fact> inputs, StopCheck stop);

}  // namespace runnel::detail
