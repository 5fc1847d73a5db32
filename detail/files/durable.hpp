#pragma once

// Changes to files that neither a crash nor a loss of power can leave half done.

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace runnel::detail {

/// An open file or folder.
class Descriptor {
 public:
  /// The flags are those of `open`.
  Descriptor(std::filesystem::path path, int flags);
  Descriptor(const Descriptor&) = delete;
  Descriptor(Descriptor&&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  Descriptor& operator=(Descriptor&&) = delete;
  ~Descriptor();

  const std::filesystem::path& path() const { return path_; }
  int number() const { return number_; }

  /// Takes from `bytes` what it writes, so that after a failure they are what is left to write.
  void write(std::string& bytes) const;
  /// Returns when a file's bytes, or a folder's names, are on the disk.
  void sync() const;

 private:
  std::filesystem::path path_;
  int number_;
};

void sync_path(const std::filesystem::path& path);

/// Makes a folder, and those that lead to it, unless they are there. Their names are synced.
void make_folders(const std::filesystem::path& path);

/// Writes a file that nothing refers to yet. It is synced, and so is its name.
void write_synced_file(const std::filesystem::path& path, std::span<const std::string_view> parts);

/// Copies permissions, so that a private file stays private when it is replaced. It does nothing if `from` is not
/// there.
void copy_permissions(const std::filesystem::path& from, const std::filesystem::path& to);

/// The names in a folder, sorted.
std::vector<std::string> names_in(const std::filesystem::path& folder);

/// A lock on a folder, which keeps other threads and processes from saving there. The system releases it if the process
/// dies.
class LockedFolder {
 public:
  enum class Use : std::uint8_t { reading, writing };

  /// Waits for the lock. For writing, it makes the folder first. An empty path is the working directory.
  LockedFolder(const std::filesystem::path& path, Use use);
  LockedFolder(const LockedFolder&) = delete;
  LockedFolder(LockedFolder&&) = delete;
  LockedFolder& operator=(const LockedFolder&) = delete;
  LockedFolder& operator=(LockedFolder&&) = delete;
  ~LockedFolder();

  const std::filesystem::path& path() const { return folder_.path(); }
  bool has(const std::string& name) const;
  void sync() const { folder_.sync(); }

  /// The name under which a file or a folder is written, until it is whole.
  static std::string staging_name(const std::string& name) { return '.' + name + ".saving"; }

  /// At any moment the file has either its old bytes or all the new ones.
  void replace_file(const std::string& name, std::string_view bytes) const;
  /// Renames the staged folder to `name` in one step, and removes the folder that had that name.
  void commit_folder(const std::string& name) const;

  /// These two do nothing if there is nothing of that name.
  void remove_file(const std::string& name) const;
  void remove_staged(const std::string& name) const;

 private:
  void rename_staged(const std::string& name) const;

  Descriptor folder_;
};

}  // namespace runnel::detail
