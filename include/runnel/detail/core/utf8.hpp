#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace runnel::detail {

inline constexpr char32_t last_code_point = 0x10ffff;

struct Utf8Character {
  static constexpr char32_t invalid = last_code_point + 1;

  char32_t code;
  std::size_t length;  // of an invalid one, the bytes that could still have begun a character, and at least 1
};

/// The first character of a text that is not empty.
inline Utf8Character first_utf8_character(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return {lead, 1};
  if (lead < 0xc2 || lead > 0xf4) return {Utf8Character::invalid, 1};
  const std::size_t length = lead < 0xe0 ? 2 : (lead < 0xf0 ? 3 : 4);
  // These limits on the second byte rule out overlong forms, surrogates, and what lies past the last code point.
  unsigned least = lead == 0xe0 ? 0xa0 : (lead == 0xf0 ? 0x90 : 0x80);
  unsigned most = lead == 0xed ? 0x9f : (lead == 0xf4 ? 0x8f : 0xbf);
  char32_t code = lead & (0x7fU >> length);
  for (std::size_t i = 1; i < length; ++i, least = 0x80, most = 0xbf) {
    const unsigned byte = i < text.size() ? static_cast<unsigned char>(text[i]) : 0;
    if (byte < least || byte > most) return {Utf8Character::invalid, i};
    code = (code << 6U) | (byte & 0x3fU);
  }
  return {code, length};
}

inline void append_utf8(std::string& text, char32_t code) {
  const unsigned following = code < 0x80 ? 0 : (code < 0x800 ? 1 : (code < 0x10000 ? 2 : 3));
  text += static_cast<char>((following == 0 ? 0 : 0xff80U >> following) | (code >> (6 * following)));
  for (unsigned i = following; i-- > 0;) text += static_cast<char>(0x80U | ((code >> (6 * i)) & 0x3fU));
}

}  // namespace runnel::detail
