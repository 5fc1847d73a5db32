// {fmt} would add 80 KB to every program, and version 9 miscounts the escapes of invalid UTF-8.

#include <runnel/detail/core/utf8.hpp>

#include <runnel/detail/core/text.hpp>

#include <array>
#include <charconv>
#include <cmath>

namespace runnel::detail {
namespace {

/// Controls, odd spaces, and the marks that turn the direction of text.
bool is_invisible(char32_t code) {
  return code < ' ' || (code >= 0x7f && code <= 0xa0) || code == 0xad || (code >= 0x2000 && code <= 0x200f) ||
         (code >= 0x2028 && code <= 0x202f) || (code >= 0x205f && code <= 0x206f) || code == 0xfeff;
}

}  // namespace

template <std::floating_point T>
std::string number_text(T number) {
  std::array<char, 32> room{};
  const bool is_plain = number == 0 || (std::abs(number) >= T(1e-4) && std::abs(number) < T(1e16));
  const auto notation = is_plain ? std::chars_format::fixed : std::chars_format::scientific;
  return {room.data(), std::to_chars(room.data(), room.data() + room.size(), number, notation).ptr};
}
template std::string number_text(float);
template std::string number_text(double);

std::string quote(std::string_view text) {
  constexpr std::string_view named = "\n\r\t\"\\";
  std::string quoted = "\"";
  while (!text.empty()) {
    const auto [code, length] = first_utf8_character(text);
    const bool is_invalid = code == Utf8Character::invalid;
    if (const std::size_t position = named.find(text.front()); position != std::string_view::npos) {
      quoted += {'\\', "nrt\"\\"[position]};
    } else if (is_invalid || is_invisible(code)) {
      const bool is_byte = is_invalid || code < 0x80;
      const unsigned number = is_byte ? static_cast<unsigned char>(text.front()) : code;
      quoted += is_byte ? "\\x" : "\\u";
      for (unsigned digit = is_byte ? 2 : 4; digit-- > 0;) quoted += "0123456789abcdef"[number >> (4 * digit) & 15U];
    } else {
      quoted += text.substr(0, length);
    }
    text.remove_prefix(is_invalid ? 1 : length);
  }
  return quoted + '"';
}

std::string format_list(std::string_view pattern, std::initializer_list<Printable> arguments) {
  std::string text;
  for (const Printable* next = arguments.begin(); !pattern.empty();) {
    const bool is_gap = pattern.starts_with("{}") && next != arguments.end();
    is_gap ? text += (next++)->text() : text += pattern.front();
    pattern.remove_prefix(is_gap || pattern.starts_with("{{") || pattern.starts_with("}}") ? 2 : 1);
  }
  return text;
}

}  // namespace runnel::detail
