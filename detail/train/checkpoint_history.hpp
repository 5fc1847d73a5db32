#pragma once

// Which checkpoints a folder has, by its list and by its files. The two disagree if the list was lost or is stale.

#include "../files/durable.hpp"

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace runnel::detail {

/// TensorFlow's list of a folder's checkpoints. A save counts from the moment at which this is replaced.
inline constexpr const char* state_file = "checkpoint";
/// In the same format, the checkpoints that a save is about to make or to remove. So what a killed save leaves is known
/// by name, and nothing has to be removed on a guess.
inline constexpr const char* journal_file = ".checkpoint.journal";

std::string name_for_step(std::int64_t step);
/// The number that ends a name such as "model-300".
std::optional<std::int64_t> step_in_name(std::string_view name);
/// Whether it is a name that a `CheckpointFolder` never gives.
bool is_foreign_name(const std::string& name);

/// The latest comes last. Empty if there is no such file.
std::vector<std::string> read_checkpoint_list(const LockedFolder& folder, const std::string& file);
void write_checkpoint_list(const LockedFolder& folder, const std::string& file, const std::vector<std::string>& names);

/// The checkpoint that was saved last: the list's, unless one that it lacks has a higher step and was written later.
/// Without a list, it is the highest step.
std::optional<std::string> latest_checkpoint(const LockedFolder& folder);

/// For an error: which checkpoints other than `failed` are whole, and how to use them. It reads them all.
std::string describe_whole_checkpoints(const LockedFolder& folder, const std::string& failed);

}  // namespace runnel::detail
