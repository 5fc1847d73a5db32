#pragma once

#include "file.hpp"

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>

namespace runnel::detail {

/// A file as it was at one moment, to be copied later. It is in memory, or held open so that it outlasts its name, or
/// else only known by its path.
struct FileSnapshot {
  std::shared_ptr<const std::string> bytes{};
  std::uint64_t size = 0;
  std::shared_ptr<std::FILE> opened{};
  std::string path{};
  std::int64_t modified = 0;  // in nanoseconds
  unsigned permissions = 0;   // none if it never was on a disk

  static FileSnapshot in_memory(const std::shared_ptr<const std::string>& bytes) { return {bytes, bytes->size()}; }

  /// False if it is not in memory, and has been changed or lost.
  bool is_intact() const;
  /// Fails unless it is intact. Several threads may read at once.
  std::string read(std::uint64_t offset, std::uint64_t count) const;
  std::string read_all() const { return read(0, size); }
};

/// Takes snapshots of files, within a bounded share of the host's memory and descriptors. Give it the small files
/// first.
class FileSnapshotter {
 public:
  /// A file that cannot be read fails only whoever reads the result.
  FileSnapshot take(const std::filesystem::path& path);

 private:
  std::uint64_t bytes_left_ = std::uint64_t{16} << 20U;
  int descriptors_left_ = 16;
};

}  // namespace runnel::detail
