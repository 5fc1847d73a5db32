#include "model_files.hpp"

#include <runnel/core/error.hpp>

#include <algorithm>
#include <optional>

namespace runnel::detail {
namespace {

namespace fs = std::filesystem;

/// The absolute path with every link followed; nothing if that cannot be told.
std::optional<fs::path> real_path(const fs::path& path) {
  if (path.empty() || path.native().find('\0') != std::string::npos) return std::nullopt;
  std::error_code error;
  const fs::path absolute = fs::absolute(path, error);
  if (error) return std::nullopt;
  fs::path real = fs::weakly_canonical(absolute, error);
  if (error) return std::nullopt;
  // A link is left in if it dangles, or if it comes after "missing/..".
  for (fs::path part = real; part.has_relative_path(); part = part.parent_path()) {
    if (fs::is_symlink(part, error)) return std::nullopt;
  }
  return real;
}

bool is_below_any(const fs::path& path, const std::vector<fs::path>& folders) {
  return std::ranges::any_of(folders, [&](const fs::path& folder) {
    const auto [in_folder, in_path] = std::mismatch(folder.begin(), folder.end(), path.begin(), path.end());
    return in_folder == folder.end() && in_path != path.end() && !in_path->empty();
  });
}

/// Refuses a pipe or a device, which could keep a run waiting for ever.
void refuse_special_file(const fs::path& path) {
  std::error_code absent;
  if (fs::is_other(path, absent)) fail(Code::permission_denied, "{} is not a regular file", quote(path.string()));
}

}  // namespace

std::vector<fs::path> real_folders(const std::vector<fs::path>& folders) {
  std::vector<fs::path> real;
  for (const fs::path& folder : folders) {
    std::error_code error;
    real.push_back(fs::canonical(folder, error));
    if (error || !fs::is_directory(real.back(), error)) {
      fail(Code::not_found, "cannot allow {}: there is no such directory", quote(folder.string()));
    }
  }
  return real;
}

const std::string* Files::find_preloaded(std::string_view path) const {
  const auto entry = preloaded.find((home / path).lexically_normal());
  return entry == preloaded.end() ? nullptr : entry->second.get();
}

std::optional<Files::Path> Files::readable_path(const Path& path) const {
  const std::optional<Path> real = real_path(path);
  return real && (is_below_any(*real, readable) || is_below_any(*real, writable)) ? real : std::nullopt;
}

std::optional<Files::Path> Files::granted_path(std::string_view path, bool writes) const {
  std::optional<Path> real = check_other ? real_path(path) : std::nullopt;
  if (real) check_other(path, *real, writes);
  return real;
}

// Only a file that may be read is asked whether it exists, so that no error tells that of any other.
Files::Path Files::for_reading(std::string_view path) const {
  std::optional<Path> real = home.empty() ? std::nullopt : readable_path(home / path);
  if (std::error_code absent; !real || !fs::exists(*real, absent)) {
    if (std::optional<Path> from_working_directory = readable_path(path)) real = std::move(from_working_directory);
  }
  if (!real) real = granted_path(path, false);
  if (!real) {
    fail(Code::permission_denied,
         "the model may not read {}, which is not among its own files; if you trust it, allow the file's directory "
         "with LoadOptions::allow_read or --allow-read DIR",
         quote(path));
  }
  refuse_special_file(*real);
  return *real;
}

InputFile Files::open(std::string_view path) const {
  if (const std::string* bytes = find_preloaded(path)) return InputFile::in_memory(*bytes);
  return InputFile(for_reading(path));
}

Files::Path Files::for_writing(std::string_view path) const {
  std::optional<Path> real = real_path(path);
  if (real && !is_below_any(*real, writable)) real = granted_path(path, true);
  if (!real) {
    fail(Code::permission_denied,
         "the model may not write {}; if you trust it, allow the file's directory with LoadOptions::allow_write or "
         "--allow-write DIR",
         quote(path));
  }
  refuse_special_file(*real);
  return *real;
}

Files::Path Files::create(std::string_view path) const {
  Path real = for_writing(path);
  std::error_code unwritable;  // writing reports that
  fs::create_directories(real.parent_path(), unwritable);
  return real;
}

const Files& files_for(const Files* files, std::string_view path) {
  if (files == nullptr) {
    fail(Code::permission_denied,
         "the graph may not use {}: only a model from load_model has files, where LoadOptions::allow_read or "
         "allow_write lets it",
         quote(path));
  }
  return *files;
}

std::string read_model_file(const Files* files, std::string_view path, const MemoryBudget& budget) {
  const InputFile file = files_for(files, path).open(path);
  budget.check_array(file.size(), 1);
  return file.read_all();
}

void write_model_file(const Files* files, std::string_view path, std::string_view bytes) {
  write_file(files_for(files, path).create(path), {bytes});
}

}  // namespace runnel::detail
