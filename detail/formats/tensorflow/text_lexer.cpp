#include "text_lexer.hpp"

#include <runnel/detail/core/utf8.hpp>

#include <algorithm>
#include <charconv>
#include <cstdint>

namespace runnel::detail {
namespace {

bool is_word_character(char c) {
  return (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || c == '.';
}

}  // namespace

TextLexer::TextLexer(std::string_view text) : text_(text) {
  constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
  if (text_.starts_with(byte_order_mark)) text_.remove_prefix(byte_order_mark.size());
}

void TextLexer::skip_space() {
  for (; next_ < text_.size(); ++next_) {
    const char c = text_[next_];
    if (c == '#') {
      while (next_ + 1 < text_.size() && text_[next_ + 1] != '\n' && text_[next_ + 1] != '\r') ++next_;
    } else if (c != ' ' && (c < '\t' || c > '\r')) {
      break;
    }
  }
  token_ = next_;
}

bool TextLexer::at_end() {
  skip_space();
  return next_ == text_.size();
}

char TextLexer::peek() { return at_end() ? '\0' : text_[next_]; }

bool TextLexer::accept(char symbol) {
  if (at_end() || text_[next_] != symbol) return false;
  ++next_;
  return true;
}

void TextLexer::expect(char symbol) {
  if (!accept(symbol)) refuse_next(quote({&symbol, 1}));
}

std::string_view TextLexer::word(std::string_view what) {
  if (!is_word_character(peek())) refuse_next(what);
  const bool is_number = text_[token_] <= '9';
  const auto is_sign_of_exponent = [&](char c) {
    return is_number && (c == '+' || c == '-') && (text_[next_ - 1] == 'e' || text_[next_ - 1] == 'E');
  };
  while (next_ < text_.size() && (is_word_character(text_[next_]) || is_sign_of_exponent(text_[next_]))) ++next_;
  return text_.substr(token_, next_ - token_);
}

std::string_view TextLexer::through(char last) {
  skip_space();
  const std::size_t end = text_.find_first_of(std::string{last, '\n'}, next_);
  if (end == std::string_view::npos || text_[end] != last)
    refuse(detail::format("this is not closed by {}", quote({&last, 1})));
  next_ = end + 1;
  return text_.substr(token_, next_ - token_);
}

std::string TextLexer::string() {
  if (!at_string()) refuse_next("a string in quotes");
  std::string bytes;
  while (at_string()) {
    const char closing = text_[next_++];
    while (true) {
      if (next_ == text_.size() || text_[next_] == '\n') refuse("this string does not end on its line");
      const char c = text_[next_++];
      if (c == closing) break;
      if (c == '\\') {
        append_escape(bytes);
      } else {
        bytes += c;
      }
    }
  }
  return bytes;
}

void TextLexer::append_escape(std::string& bytes) {
  constexpr std::string_view letters = "abfnrtv\\?'\"";
  constexpr std::string_view meanings = "\a\b\f\n\r\t\v\\?'\"";
  if (next_ == text_.size()) refuse("this string does not end on its line");
  if (text_[next_] >= '0' && text_[next_] <= '7') {
    bytes += static_cast<char>(digits(8, 1, 3));
    return;
  }
  const char letter = text_[next_++];
  if (const std::size_t at = letters.find(letter); at != std::string_view::npos) {
    bytes += meanings[at];
  } else if (letter == 'x' || letter == 'X') {
    bytes += static_cast<char>(digits(16, 1, 2));
  } else if (letter == 'u' || letter == 'U') {
    append_utf8(bytes, code_point(letter == 'u' ? 4 : 8));
  } else {
    token_ = next_ - 2;
    refuse(detail::format("a backslash before {} is not an escape", quote({&letter, 1})));
  }
}

char32_t TextLexer::digits(int base, std::size_t least, std::size_t most) {
  const std::string_view candidates = text_.substr(next_, most);
  std::uint32_t value = 0;
  const char* stop = std::from_chars(candidates.data(), candidates.data() + candidates.size(), value, base).ptr;
  const auto count = static_cast<std::size_t>(stop - candidates.data());
  if (count < least) {
    token_ = next_;
    refuse("this escape has too few digits");
  }
  next_ += count;
  return value;
}

char32_t TextLexer::code_point(std::size_t length) {
  char32_t code = digits(16, length, length);
  if (code >= 0xd800 && code < 0xdc00 && text_.substr(next_).starts_with("\\u")) {
    next_ += 2;
    const char32_t low = digits(16, 4, 4);
    if (low >= 0xdc00 && low < 0xe000) code = 0x10000 + ((code - 0xd800) << 10U) + (low - 0xdc00);
  }
  if (code > 0x10ffff || (code >= 0xd800 && code < 0xe000)) refuse("this string escapes a number that is no character");
  return code;
}

void TextLexer::refuse(std::string_view problem) const {
  const std::string_view before = text_.substr(0, token_);
  fail(Code::invalid_argument, "line {}, column {}: {}", std::ranges::count(before, '\n') + 1,
       token_ - (before.rfind('\n') + 1) + 1, problem);
}

void TextLexer::refuse_next(std::string_view expected) {
  if (at_end()) refuse(detail::format("expected {}, but the text ends", expected));
  const std::string_view found = text_.substr(next_, 20);
  refuse(detail::format("expected {}, but found {}", expected, quote(found.substr(0, found.find_first_of(" \t\r\n")))));
}

}  // namespace runnel::detail
