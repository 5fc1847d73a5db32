#pragma once

#include "file_stream.hpp"
#include "iterator_context.hpp"

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace runnel::detail {

enum class LineRules : std::uint8_t {
  /// Only LF ends a line. Every CR is left out, and a byte-order mark is kept.
  tensorflow,
  /// LF, CRLF or CR ends a line, and a byte-order mark is left out.
  text,
};

/// Reads one text file from its start.
class LineReader {
 public:
  /// The name is for errors.
  LineReader(InputFile file, std::string name, data::Compression compression, LineRules rules, MemoryBudget budget);

  /// Nothing at the end of the file. It loses nothing if the context stops it, but after any other error it must not be
  /// called again.
  std::optional<std::string> next(const IteratorContext& context);

 private:
  /// Returns false at the end of the file.
  bool refill();
  /// Moves bytes to the line, and returns whether that has ended.
  bool take_from_buffer();
  void remove_byte_order_mark();

  FileStream bytes_;
  std::string name_;
  LineRules rules_;
  MemoryBudget budget_;
  std::array<char, 16384> buffer_{};
  Reservation reservation_ = budget_.reserve(buffer_.size());
  std::string_view unread_;
  std::string line_;
  Index line_number_ = 1;
  bool follows_return_ = false;  // whether a CR has just ended a line, so that an LF would not end another
};

}  // namespace runnel::detail
