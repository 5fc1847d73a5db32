#pragma once

#include "program.hpp"

#include <string>
#include <vector>

namespace runnel::detail {

/// Fails if every run of the pruned program would reach a failure step, and then lists all the missing ops, or else all
/// the missing feeds. The failures that lie in branches are left to the runs that take them.
void refuse_obstacles(const Program& program, const KernelTable& kernels);

/// The missing ops that a run could reach, sorted.
std::vector<std::string> missing_ops_of(const Program& program);

}  // namespace runnel::detail
