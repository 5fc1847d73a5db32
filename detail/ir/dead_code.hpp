#pragma once

// Dead code elimination.

#include "rewriter.hpp"

namespace runnel::detail {

/// Whether a step has to run, if `is_needed` tells which values something else needs. It need not if its outputs are
/// known already, or if its guard is known not to be set.
bool is_live(const Step& step, std::span<Fact> facts, FunctionRef<bool(ValueId)> is_needed);

/// Drops the steps that need not run, the variables of loops that nothing needs, and the constants that nothing reads.
/// It goes into loops and callees.
void eliminate_dead_code(Rewriter& rewriter);

inline void eliminate_dead_code(Program& program) {
  Rewriter::apply(program, [](Rewriter& rewriter) { eliminate_dead_code(rewriter); });
}

}  // namespace runnel::detail
