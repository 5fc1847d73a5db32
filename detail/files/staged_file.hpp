#pragma once

#include "file.hpp"

#include <filesystem>
#include <span>
#include <string>
#include <string_view>

namespace runnel::detail {

/// The new bytes of a file. They lie in a hidden file beside it until `commit`, so a failure leaves the old ones.
/// A symbolic link stays, and the file that it leads to is replaced, with its permissions. A pipe, a device or an open
/// descriptor such as /dev/stdout cannot be replaced, and so is written directly.
class StagedFile {
 public:
  /// Fails if the path cannot be written.
  explicit StagedFile(std::filesystem::path path);
  StagedFile(const StagedFile&) = delete;
  StagedFile(StagedFile&&) = delete;
  StagedFile& operator=(const StagedFile&) = delete;
  StagedFile& operator=(StagedFile&&) = delete;
  /// Removes the hidden file, unless it was committed.
  ~StagedFile();

  /// Takes the whole content, once.
  void write(std::span<const std::string_view> parts);
  void write(std::string_view bytes) { write({&bytes, 1}); }
  void commit();

 private:
  void create_hidden_file(unsigned permissions);

  std::filesystem::path path_;  // as the caller gave it, for errors
  std::string target_;          // where its links lead; empty if it is written directly
  std::string hidden_;
  FileHandle file_;
  bool replaces_ = false;
};

}  // namespace runnel::detail
