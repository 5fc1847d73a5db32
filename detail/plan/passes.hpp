#pragma once

#include "program.hpp"

#include <runnel/devices/instruction_set.hpp>

#include <set>

namespace runnel::detail {

using WrittenVariables = std::set<const Object*>;

/// Those that the program may write, or that it passes where they cannot be followed.
WrittenVariables written_variables(const Program& program);

/// Infers shapes, folds constants and unwritten variables, drops branches that are never taken, and merges common
/// subexpressions, in one sweep. It goes into loops.
void simplify(Program& program, const WrittenVariables& written);

/// Moves zero padding into the steps that can pad by themselves. It needs the shapes that `simplify` found.
void absorb_padding(Program& program);

/// Moves bias, batch norm, residual addition and activation into the epilogue of the step before them. It needs the
/// shapes that `simplify` found.
void fuse_epilogues(Program& program, InstructionSet instructions);

/// Drops the steps that need not run, and the constants that nothing reads.
void prune(Program& program);

/// Tells each step which lists it is the last to need. It goes into loops, and comes after all other passes.
void mark_consumed_lists(Program& program, bool is_loop_body = false);

}  // namespace runnel::detail
