#pragma once

#include <runnel/core/error.hpp>

#include <string>
#include <string_view>

namespace runnel::detail {

/// The tokens of protobuf's text format. Every call skips the spaces and comments before its token.
class TextLexer {
 public:
  explicit TextLexer(std::string_view text);

  bool at_end();
  /// The next character, without consuming it; zero at the end.
  char peek();
  bool accept(char symbol);
  void expect(char symbol);

  /// A name or a number without its sign. `what` is what the caller expects, for the error if there is none.
  std::string_view word(std::string_view what);
  /// Consumes the text up to and including the next `last` on this line.
  std::string_view through(char last);
  bool at_string() { return peek() == '"' || peek() == '\''; }
  /// One quoted string, or several in a row, without their escapes.
  std::string string();

  /// Fails with the line and column of the latest token.
  [[noreturn]] void refuse(std::string_view problem) const;
  [[noreturn]] void refuse_next(std::string_view expected);

 private:
  void skip_space();
  void append_escape(std::string& bytes);
  char32_t digits(int base, std::size_t least, std::size_t most);
  char32_t code_point(std::size_t length);

  std::string_view text_;
  std::size_t next_ = 0;
  std::size_t token_ = 0;
};

}  // namespace runnel::detail
