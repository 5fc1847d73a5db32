#pragma once

#include "file.hpp"

#include <runnel/detail/core/files.hpp>

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace runnel::detail {

class Checkpoint;

/// The files that a model's ops may use. Every folder here is absolute, and has no symbolic link in it.
class Files {
 public:
  using Path = std::filesystem::path;

  /// Where a relative path is looked for first, if it may be read there. Empty for a model from memory.
  Path home;
  /// The files that were read with the model, by their normal path. They stand in for what is on the disk.
  std::map<Path, std::shared_ptr<const std::string>> preloaded;
  /// Folders in which anything may be read, and those in which anything may be written too.
  std::vector<Path> readable;
  std::vector<Path> writable;
  /// If set, a restore op reads this loaded checkpoint, and not the files at its prefix.
  std::shared_ptr<const Checkpoint> checkpoint;
  /// If set, it is asked about each path that the folders above do not allow, and throws unless that may be used.
  std::function<void(std::string_view path, const Path& real, bool writes)> check_other;

  /// Where the path really leads, if that may be read. The answer does not tell whether the file is there.
  std::optional<Path> readable_path(const Path& path) const;
  InputFile open(std::string_view path) const;
  /// Where the path really leads, which is below a writable folder.
  Path for_writing(std::string_view path) const;
  /// The same, after making the folders that lead there.
  Path create(std::string_view path) const;

 private:
  const std::string* find_preloaded(std::string_view path) const;
  std::optional<Path> granted_path(std::string_view path, bool writes) const;
  Path for_reading(std::string_view path) const;
};

/// The folders as `Files` needs them. Fails with NotFound if one is not there.
std::vector<std::filesystem::path> real_folders(const std::vector<std::filesystem::path>& folders);

/// Returns `*files`. If that is null the model may use no file, and this fails with PermissionDenied for the path.
const Files& files_for(const Files* files, std::string_view path);

}  // namespace runnel::detail
