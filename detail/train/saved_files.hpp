#pragma once

#include "../formats/tensorflow/saved_model_layout.hpp"
#include "saved_content.hpp"

#include <filesystem>

namespace runnel::detail {

/// Whether the folder is the one that the model was loaded from.
inline bool is_in_place(const SavedContent& content, const std::filesystem::path& destination) {
  return content.source && content.source->folder == destination.string();
}

/// Writes the model, and its source's other files, into the folder `staged`, which is to take the place of
/// `destination`.
void write_model_files(const std::filesystem::path& staged, SavedContent& content,
                       const std::filesystem::path& destination);

/// The files, links and folders at any depth, relative to `folder`, and each folder before what it holds.
std::vector<std::string> paths_below(const std::filesystem::path& folder);

}  // namespace runnel::detail
