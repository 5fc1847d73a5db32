#pragma once

// A folder is replaced as a whole, so the new one must carry over all that the old one has but its weights. Each of
// these fails with AlreadyExists if it would not.

#include "saved_content.hpp"

#include <filesystem>

namespace runnel::detail {

/// The graph in `folder` must be the source's with no signature that the new one lacks, or one that Runnel made.
void require_graph_carried_over(const std::filesystem::path& folder, const SavedContent& content);

/// Each other file of `folder` must be in the staged folder, with the same bytes. It also gives those the old ones'
/// permissions.
void require_files_carried_over(const std::filesystem::path& folder, const std::filesystem::path& staged,
                                const SavedContent& content);

}  // namespace runnel::detail
