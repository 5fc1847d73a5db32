#pragma once

#include "../ir/program.hpp"

#include <set>

namespace runnel::detail {

using WrittenVariables = std::set<const Object*>;

/// Those that the program may write, or that it passes where they cannot be followed.
WrittenVariables written_variables(const Program& program);

/// The value of a variable, for a program to take as a constant; no tensor if it must be read in each run.
using VariableFolder = FunctionRef<Tensor(Variable&)>;

/// Infers shapes, folds constants and variables, drops branches that are never taken, and merges common
/// subexpressions, in one sweep. It goes into loops.
void simplify(Program& program, VariableFolder fold_variable, StopCheck stop = {});

/// Moves zero padding into the steps that can pad by themselves; and bias, batch norm, residual addition and clamps
/// into the epilogue of the step before them. It needs the shapes that `simplify` found, and goes into loops. It also
/// has the program's schedules fuse clusters. Only steps of one device are fused.
void fuse(Program& program, const DeviceSet& devices);

/// Drops the steps that need not run, and the constants that nothing reads. It goes into loops.
void prune(Program& program);

/// Drops the variables of a loop that nothing needs, such as the lists that taking a gradient adds to it.
void prune_loop(Step& loop, std::span<Fact> outputs, const std::vector<bool>& needed_outside);

}  // namespace runnel::detail
