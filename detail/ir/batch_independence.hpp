#pragma once

#include "program.hpp"

#include <optional>
#include <span>
#include <string>
#include <vector>

namespace runnel::detail {

/// Tries to prove that a program treats the examples of a batch independently: if the feeds that `has_batch` marks are
/// cut along their first axis, and the program runs on each part, then joining each fetch along its first axis gives
/// what a run on the whole would, for all sizes that fit `feeds`. The program must not have been fused.
///
/// Returns nothing if that is proved, and otherwise words for the node or the fetch at which the proof fails.
std::optional<std::string> find_batch_coupling(const Program& program, std::span<const Fact> feeds,
                                               const std::vector<bool>& has_batch);

}  // namespace runnel::detail
