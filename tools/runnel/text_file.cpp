#include "text_file.hpp"

#include <iconv.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <fstream>
#include <memory>
#include <optional>
#include <system_error>

namespace runnel::cli {
namespace {

/// Nothing if the bytes are not of that encoding.
std::optional<std::string> transcoded(std::string bytes, const char* from, const char* to) {
  const std::unique_ptr<void, decltype(&iconv_close)> converter(iconv_open(to, from), &iconv_close);
  std::string text(2 * bytes.size(), '\0');
  char* source = bytes.data();
  char* target = text.data();
  std::size_t unread = bytes.size();
  std::size_t room = text.size();
  iconv(converter.get(), &source, &unread, &target, &room);
  text.resize(text.size() - room);
  return unread == 0 ? std::optional(std::move(text)) : std::nullopt;
}

}  // namespace

std::string read_bytes(const std::string& path, std::size_t most_bytes) {
  const auto require_room = [&](std::uintmax_t bytes) {
    if (bytes > most_bytes)
      fail(Code::resource_exhausted, "it has more than {} bytes; raise --limit-tensor-bytes", most_bytes);
  };
  std::error_code unknown;
  require(!std::filesystem::is_directory(path, unknown), "this is a folder, not a file");
  std::ifstream file(path, std::ios::binary);
  if (!file) {
    const int cause = errno;
    fail(cause == EACCES ? Code::permission_denied : Code::not_found, "{}", std::generic_category().message(cause));
  }
  std::string bytes;
  if (const std::uintmax_t size = std::filesystem::file_size(path, unknown); !unknown) {
    require_room(size);
    bytes.reserve(size);
  }
  for (std::string block(std::size_t{1} << 16U, '\0'); file.read(block.data(), std::ssize(block)).gcount() > 0;) {
    bytes.append(block, 0, file.gcount());
    require_room(bytes.size());
  }
  if (file.bad()) fail(Code::data_loss, "it cannot be read to its end");
  return bytes;
}

std::string plain_text(std::string_view bytes) {
  if (bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff")) {
    const std::optional<std::string> text = transcoded(std::string(bytes), "UTF-16", "UTF-8");
    if (!text) fail(Code::data_loss, "it starts as UTF-16 text, but is damaged");
    return plain_text(*text);
  }
  if (bytes.starts_with("\xef\xbb\xbf")) bytes.remove_prefix(3);
  require(bytes.find('\0') == std::string_view::npos,
          "it has zero bytes, so it is not UTF-8 text; nor is it a .npy, .npz, PNG, JPEG or WAV file");
  std::string text;
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    if (!bytes.substr(i).starts_with("\r\n")) text += bytes[i] == '\r' ? '\n' : bytes[i];
  }
  return text;
}

bool is_utf8(std::string_view text) { return transcoded(std::string(text), "UTF-8", "UTF-16LE").has_value(); }

void require_utf8(std::string_view text) {
  require(is_utf8(text), "its text is not UTF-8, and its encoding cannot be told; save it as UTF-8");
}

std::vector<std::string> lines_of(std::string_view text) {
  std::vector<std::string> lines;
  while (text.find_first_not_of(" \t\n") != std::string_view::npos) {
    lines.emplace_back(text.substr(0, text.find('\n')));
    text.remove_prefix(std::min(lines.back().size() + 1, text.size()));
  }
  return lines;
}

}  // namespace runnel::cli
