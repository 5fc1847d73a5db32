#pragma once

#include <filesystem>
#include <optional>

namespace runnel::detail {

/// What the loader has found out about the folder that holds a model's file.
struct ModelFolder {
  /// Absolute, and without links. Empty if the file is a pipe.
  std::filesystem::path path{};
  /// Whether the file is a SavedModel under its usual name. Nothing else shows that what lies beside it is the model's.
  bool is_made_for_model = false;
  /// False if the host named the file and not the folder, which may then hold anything else too.
  bool is_named_by_host = false;
  /// Where such a file really lies, if it is a link to another folder. Else it is empty.
  std::filesystem::path linked_graph{};

  /// The folder of the SavedModel that this one mirrors link by link, as Bazel and `cp -rs` make it; or empty.
  std::filesystem::path mirrored() const;

  /// Where a link in this folder leads, if that is in the tree or the store in which the graph's file lies. No other
  /// link may be followed, since a model from a stranger could so read the host's files, or have them copied into a
  /// save.
  std::optional<std::filesystem::path> own_target(const std::filesystem::path& link) const;
};

}  // namespace runnel::detail
