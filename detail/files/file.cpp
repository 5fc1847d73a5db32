#include "file.hpp"

#include <runnel/core/error.hpp>

#include <dirent.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>

namespace runnel::detail {
namespace {

Code code_of_errno(int number) {
  switch (number) {
    case ENOENT:
    case ENOTDIR: return Code::not_found;
    case EACCES:
    case EPERM:
    case EROFS: return Code::permission_denied;
    case ENOSPC:
    case EDQUOT:
    case EMFILE:
    case EFBIG: return Code::resource_exhausted;
    case EEXIST: return Code::already_exists;
    case EISDIR: return Code::failed_precondition;
    default: return Code::unknown;
  }
}

}  // namespace

void fail_with_errno(std::string_view verb, const std::filesystem::path& path, int number) {
  fail(code_of_errno(number), "cannot {} {}: {}", verb, quote(path.string()), std::generic_category().message(number));
}

int visit_folder(const std::filesystem::path& folder, FunctionRef<bool(const std::filesystem::path&)> visit) {
  const std::unique_ptr<DIR, decltype([](DIR* opened) { closedir(opened); })> stream(opendir(folder.c_str()));
  if (!stream) return errno;
  for (;;) {
    errno = 0;
    const dirent* entry = readdir(stream.get());  // NOLINT(concurrency-mt-unsafe): the stream is this call's own
    if (entry == nullptr) return errno;
    const std::string_view name = entry->d_name;
    if (name != "." && name != ".." && !visit(folder / name)) return 0;
  }
}

std::string read_file(const std::filesystem::path& path) {
  const FileHandle file(std::fopen(path.string().c_str(), "rb"));
  if (!file) fail_with_errno("read", path);
  std::string bytes;
  std::error_code no_size;
  if (const auto size = std::filesystem::file_size(path, no_size); !no_size) bytes.reserve(size);
  std::array<char, 16384> chunk{};
  for (std::size_t count = chunk.size(); count == chunk.size();) {
    count = std::fread(chunk.data(), 1, chunk.size(), file.get());
    if (std::ferror(file.get()) != 0) fail_with_errno("read", path);
    bytes.append(chunk.data(), count);
  }
  return bytes;
}

void write_parts(std::FILE* file, std::span<const std::string_view> parts, const std::filesystem::path& path) {
  for (const std::string_view part : parts) {
    if (!part.empty() && std::fwrite(part.data(), 1, part.size(), file) != part.size()) fail_with_errno("write", path);
  }
  if (std::fflush(file) != 0) fail_with_errno("write", path);
}

void write_file_in_place(const std::filesystem::path& path, std::span<const std::string_view> parts) {
  FileHandle file(std::fopen(path.string().c_str(), "wb"));
  if (!file) fail_with_errno("write", path);
  write_parts(file.get(), parts, path);
  if (std::fclose(file.release()) != 0) fail_with_errno("write", path);
}

InputFile::InputFile(const std::filesystem::path& path) : path_(path) {
  std::error_code error;
  size_ = std::filesystem::file_size(path, error);
  if (error) fail(code_of_errno(error.value()), "cannot read {}: {}", quote(path.string()), error.message());
  file_.reset(std::fopen(path.string().c_str(), "rb"));
  if (!file_) fail_with_errno("read", path);
}

InputFile InputFile::in_memory(std::string_view bytes) {
  InputFile file;
  file.memory_ = bytes;
  file.size_ = bytes.size();
  return file;
}

void InputFile::read(std::uint64_t offset, std::span<char> part) const {
  if (part.empty()) return;
  if (!file_) {
    memory_.copy(part.data(), part.size(), offset);
    return;
  }
  if (std::fseek(file_.get(), static_cast<long>(offset), SEEK_SET) != 0) fail_with_errno("read", path_);
  if (std::fread(part.data(), 1, part.size(), file_.get()) == part.size()) return;
  if (std::ferror(file_.get()) != 0) fail_with_errno("read", path_);
  fail(Code::data_loss, "{} became shorter while it was being read", quote(path_.string()));
}

std::string InputFile::read_all() const {
  std::string bytes(size_, '\0');
  read(0, bytes);
  return bytes;
}

}  // namespace runnel::detail
