#pragma once

// The names of the files in a SavedModel's folder, relative to that.

#include <filesystem>
#include <string>
#include <string_view>

namespace runnel::detail {

inline constexpr std::string_view graph_file_name = "saved_model.pb";
inline constexpr std::string_view text_graph_file_name = "saved_model.pbtxt";
inline constexpr std::string_view fingerprint_file_name = "fingerprint.pb";
inline constexpr std::string_view variables_prefix = "variables/variables";

/// Whether it is the index or a shard of a SavedModel's checkpoint.
bool is_checkpoint_file(std::string_view name);
/// Whether the file, the folder or the link is one that the SavedModel format defines, or lies in such a folder.
bool is_part_of_format(std::string_view name);

/// Where an asset of the model in `folder` lies. Fails with PermissionDenied if its name leads out of assets/.
std::filesystem::path asset_path(const std::filesystem::path& folder, const std::string& name);

}  // namespace runnel::detail
