#pragma once

#include <runnel/core/function_ref.hpp>

#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace runnel::detail {

/// "cannot VERB PATH: ...", with the system's reason and the code that suits it.
[[noreturn]] void fail_with_errno(std::string_view verb, const std::filesystem::path& path, int number = errno);

/// The whole file, which may be a pipe. A failure carries the system's reason.
std::string read_file(const std::filesystem::path& path);

/// The file keeps its old bytes until the new ones are whole, as `StagedFile` describes.
void write_file(const std::filesystem::path& path, std::span<const std::string_view> parts);
inline void write_file(const std::filesystem::path& path, std::initializer_list<std::string_view> parts) {
  write_file(path, std::span(parts));
}

/// Empties the file first, so it is only for a pipe or a device, or for a file that nothing refers to yet.
void write_file_in_place(const std::filesystem::path& path, std::span<const std::string_view> parts);
/// Writes the parts and flushes the file. `path` is only for errors.
void write_parts(std::FILE* file, std::span<const std::string_view> parts, const std::filesystem::path& path);

/// Calls `visit` with the path of each entry, until that returns false. Returns the `errno` of a folder that cannot be
/// listed, or else 0. libstdc++'s `directory_iterator` would end the process if an allocation failed.
int visit_folder(const std::filesystem::path& folder, FunctionRef<bool(const std::filesystem::path&)> visit);

struct CloseFile {
  void operator()(std::FILE* file) const { static_cast<void>(std::fclose(file)); }
};
using FileHandle = std::unique_ptr<std::FILE, CloseFile>;

/// A regular file to read parts of, or bytes that stand in for one.
class InputFile {
 public:
  explicit InputFile(const std::filesystem::path& path);
  /// The bytes must outlive it.
  static InputFile in_memory(std::string_view bytes);

  std::uint64_t size() const { return size_; }
  /// The part must lie within `size`.
  void read(std::uint64_t offset, std::span<char> part) const;
  std::string read_all() const;

 private:
  InputFile() = default;

  std::filesystem::path path_;
  FileHandle file_;
  std::string_view memory_;
  std::uint64_t size_ = 0;
};

}  // namespace runnel::detail
