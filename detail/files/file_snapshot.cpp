#include "file_snapshot.hpp"

#include <runnel/core/error.hpp>

#include <sys/stat.h>
#include <unistd.h>

namespace runnel::detail {
namespace {

std::int64_t time_of_change(const struct stat& status) {
#ifdef __APPLE__
  const timespec& time = status.st_mtimespec;
#else
  const timespec& time = status.st_mtim;
#endif
  return static_cast<std::int64_t>(static_cast<std::uint64_t>(time.tv_sec) * 1'000'000'000U + time.tv_nsec);
}

/// Null if it cannot be opened. The programs that the host starts do not inherit it.
std::shared_ptr<std::FILE> open_for_snapshot(const std::string& path) {
  return FileHandle(std::fopen(path.c_str(), "rbe"));
}

bool read_at(std::FILE* file, std::uint64_t offset, std::string& bytes) {
  for (std::size_t done = 0; done < bytes.size();) {
    const ssize_t count = ::pread(::fileno(file), &bytes[done], bytes.size() - done, static_cast<off_t>(offset + done));
    if (count == 0 || (count < 0 && errno != EINTR)) return false;
    if (count > 0) done += count;
  }
  return true;
}

}  // namespace

bool FileSnapshot::is_intact() const {
  if (bytes) return true;
  struct stat now{};
  const int result = opened ? ::fstat(::fileno(opened.get()), &now) : ::stat(path.c_str(), &now);
  return result == 0 && static_cast<std::uint64_t>(now.st_size) == size && time_of_change(now) == modified;
}

std::string FileSnapshot::read(std::uint64_t offset, std::uint64_t count) const {
  if (count > size || offset > size - count) fail(Code::data_loss, "{} is truncated", quote(path));
  if (bytes) return bytes->substr(offset, count);
  const std::shared_ptr<std::FILE> file = opened ? opened : open_for_snapshot(path);
  if (!file && errno != ENOENT) fail_with_errno("read", path);
  std::string part(count, '\0');
  if (!file || !read_at(file.get(), offset, part) || !is_intact()) {
    fail(Code::failed_precondition,
         "{} was too large to keep in memory, and has changed since the model was loaded; keep the weights with "
         "save_checkpoint, load the model again, and restore them",
         quote(path));
  }
  return part;
}

FileSnapshot FileSnapshotter::take(const std::filesystem::path& path) {
  FileSnapshot snapshot{.path = path.string()};
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return snapshot;
  snapshot.size = status.st_size;
  snapshot.modified = time_of_change(status);
  snapshot.permissions = status.st_mode & 0777U;
  if (snapshot.size <= bytes_left_) {
    std::string bytes(snapshot.size, '\0');
    if (const auto file = open_for_snapshot(snapshot.path); file && read_at(file.get(), 0, bytes)) {
      snapshot.bytes = std::make_shared<std::string>(std::move(bytes));
      bytes_left_ -= snapshot.size;
    }
  } else if (descriptors_left_ > 0) {
    snapshot.opened = open_for_snapshot(snapshot.path);
    --descriptors_left_;
  }
  return snapshot;
}

}  // namespace runnel::detail
