#include "file.hpp"

#include <runnel/core/error.hpp>

#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>

namespace runnel::detail {
namespace {

struct CloseFile {
  void operator()(std::FILE* file) const { static_cast<void>(std::fclose(file)); }
};
using File = std::unique_ptr<std::FILE, CloseFile>;

Code code_of_errno(int number) {
  switch (number) {
    case ENOENT:
    case ENOTDIR: return Code::not_found;
    case EACCES:
    case EPERM:
    case EROFS: return Code::permission_denied;
    case ENOSPC:
    case EMFILE:
    case EFBIG: return Code::resource_exhausted;
    case EISDIR: return Code::failed_precondition;
    default: return Code::unknown;
  }
}

[[noreturn]] void fail_with_errno(std::string_view verb, const std::filesystem::path& path) {
  const int number = errno;
  fail(code_of_errno(number), "cannot {} {}: {}", verb, quote(path.string()), std::generic_category().message(number));
}

}  // namespace

std::string read_file(const std::filesystem::path& path) {
  const File file(std::fopen(path.string().c_str(), "rb"));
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

void write_file(const std::filesystem::path& path, std::initializer_list<std::string_view> parts) {
  File file(std::fopen(path.string().c_str(), "wb"));
  if (!file) fail_with_errno("write", path);
  for (const std::string_view part : parts) {
    if (!part.empty() && std::fwrite(part.data(), 1, part.size(), file.get()) != part.size()) {
      fail_with_errno("write", path);
    }
  }
  if (std::fclose(file.release()) != 0) fail_with_errno("write", path);
}

}  // namespace runnel::detail
