#pragma once

// Finds the missing ops and feeds that keep a program from running.

#include "program.hpp"

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace runnel::detail {

/// For each op that a KernelSet lacks, the names of the nodes that use it.
using MissingOps = std::map<std::string, std::vector<std::string_view>>;

/// Returns the part of an error message that lists the missing ops, and says what to do about them.
std::string describe_missing_ops(const MissingOps& ops, const KernelTable& kernels);

/// Fails if every run of the pruned program would reach a failure step, and then lists all the missing ops, or else all
/// the missing feeds. The failures that lie in branches are left to the runs that take them.
void check_runnable(const Program& program, const KernelTable& kernels);

/// The missing ops that a run could reach, sorted.
std::vector<std::string> missing_ops_of(const Program& program);
/// The same for the dtypes that are not implemented.
std::vector<std::string> missing_dtypes_of(const Program& program);

}  // namespace runnel::detail
