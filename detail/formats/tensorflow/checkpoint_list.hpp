#pragma once

// TensorFlow's file `checkpoint`, which lists the checkpoints of a folder.

#include <runnel/core/function_ref.hpp>

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace runnel::detail {

using HasFile = FunctionRef<bool(const std::filesystem::path&)>;

/// The prefixes in the list of `folder`, relative to that. The latest comes last. An absolute path is often one from
/// before the folder was moved or copied, and then stands for the checkpoint that came along. One that belongs to
/// another folder stays as it is written.
std::vector<std::string> parse_checkpoint_list(std::string_view text, const std::filesystem::path& folder,
                                               HasFile has_file);

/// Fails for a prefix that leads out of the list's folder, since a list from a stranger could name any file.
void require_within_folder(const std::string& prefix);

}  // namespace runnel::detail
