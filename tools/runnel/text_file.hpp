#pragma once

#include <runnel/core/error.hpp>

#include <string>
#include <string_view>
#include <vector>

namespace runnel::cli {

/// Calls `work`, and puts `context` before the message of its error.
template <class Work>
auto in_context(std::string_view context, const Work& work) {
  try {
    return work();
  } catch (const Error& error) {
    fail(error.code(), "{}: {}", context, error.message());
  }
}

/// All of a file or a pipe.
std::string read_bytes(const std::string& path, std::size_t most_bytes);

/// Text as editors and spreadsheets save it, without its byte-order mark and with LF for each end of a line. UTF-16
/// becomes UTF-8.
std::string plain_text(std::string_view bytes);

bool is_utf8(std::string_view text);
void require_utf8(std::string_view text);

/// The lines of plain text, but for the blank ones at its end.
std::vector<std::string> lines_of(std::string_view text);

}  // namespace runnel::cli
