#pragma once

#include "program.hpp"

#include <runnel/devices/instruction_set.hpp>

namespace runnel::detail {

/// Infers shapes, folds constants and merges common subexpressions, in one sweep.
void simplify(Program& program);

/// Moves zero padding into the steps that can pad by themselves. It needs the shapes that `simplify` found.
void absorb_padding(Program& program);

/// Moves bias, batch norm, residual addition and activation into the epilogue of the step before them. It needs the
/// shapes that `simplify` found.
void fuse_epilogues(Program& program, InstructionSet instructions);

/// Drops the steps that need not run, and the constants that nothing reads.
void prune(Program& program);

}  // namespace runnel::detail
