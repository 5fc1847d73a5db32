#include "staged_file.hpp"

#include <runnel/core/error.hpp>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <cstdlib>
#include <tuple>

namespace runnel::detail {
namespace {

/// The folder of a path, with its closing slash. Empty for a name in the working directory.
std::string folder_part_of(const std::string& path) { return path.substr(0, path.rfind('/') + 1); }

/// Follows the links that the path ends in, also to a file that is not there yet. Empty if it names an open descriptor,
/// whose owner would not see a file that took its place.
std::string end_of_links(std::string path) {
  constexpr int most_links = 40;  // as in Linux
  std::array<char, PATH_MAX> buffer{};
  for (int links = 0; links < most_links; ++links) {
    const std::string folder = folder_part_of(path);
    const std::string_view real = ::realpath((folder + '.').c_str(), buffer.data()) != nullptr ? buffer.data() : "";
    if (real.starts_with("/proc/") || real == "/dev/fd") break;
    const ssize_t length = ::readlink(path.c_str(), buffer.data(), buffer.size());
    if (length <= 0) return path;
    path = buffer[0] == '/' ? "" : folder;
    path.append(buffer.data(), length);
  }
  return "";
}

}  // namespace

StagedFile::StagedFile(std::filesystem::path path) : path_(std::move(path)) {
  struct stat old{};
  replaces_ = ::stat(path_.c_str(), &old) == 0;
  if (!replaces_ && errno != ENOENT) fail_with_errno("write", path_);
  if (replaces_ && S_ISDIR(old.st_mode)) fail_with_errno("write", path_, EISDIR);
  // A rename would take no notice that the old file is read-only.
  if (replaces_ && ::faccessat(AT_FDCWD, path_.c_str(), W_OK, AT_EACCESS) != 0) fail_with_errno("write", path_);
  if (!replaces_ || S_ISREG(old.st_mode)) target_ = end_of_links(path_.string());
  if (target_.empty()) return;
  create_hidden_file(replaces_ ? 0600 : 0666);
  if (!replaces_) return;
  // Only root can give a file away, and some file systems have neither owners nor permissions.
  const int number = ::fileno(file_.get());
  if (::fchown(number, old.st_uid, old.st_gid) != 0) std::ignore = ::fchown(number, ::geteuid(), old.st_gid);
  std::ignore = ::fchmod(number, old.st_mode & 0777U);
}

StagedFile::~StagedFile() {
  if (!hidden_.empty()) ::unlink(hidden_.c_str());
}

void StagedFile::create_hidden_file(unsigned permissions) {
  int number = -1;
  for (int attempt = 0; number < 0; ++attempt) {
    hidden_ = detail::format("{}.runnel-{}-{}.saving", folder_part_of(target_), ::getpid(), attempt);
    number = ::open(hidden_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, permissions);
    if (number < 0 && errno != EEXIST) fail_with_errno(replaces_ ? "make a new file to replace" : "write", path_);
  }
  file_.reset(::fdopen(number, "wb"));
  if (file_) return;
  ::close(number);
  ::unlink(hidden_.c_str());
  fail_with_errno("write", path_, ENOMEM);
}

void StagedFile::write(std::span<const std::string_view> parts) {
  if (target_.empty()) return write_file_in_place(path_, parts);
  write_parts(file_.get(), parts, path_);
  // Otherwise a loss of power just after the rename could leave neither the old bytes nor the new ones.
  if (replaces_ && ::fsync(::fileno(file_.get())) != 0) fail_with_errno("write", path_);
  if (std::fclose(file_.release()) != 0) fail_with_errno("write", path_);
}

void StagedFile::commit() {
  if (!target_.empty() && std::rename(hidden_.c_str(), target_.c_str()) != 0) fail_with_errno("replace", path_);
  hidden_.clear();
}

void write_file(const std::filesystem::path& path, std::span<const std::string_view> parts) {
  StagedFile staged(path);
  staged.write(parts);
  staged.commit();
}

}  // namespace runnel::detail
