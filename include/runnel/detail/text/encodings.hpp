#pragma once

// Reads characters in the encodings of Unicode, and in those that are a first part of it.

#include <runnel/core/error.hpp>
#include <runnel/detail/core/utf8.hpp>

#include <algorithm>
#include <bit>
#include <string>
#include <string_view>

namespace runnel::detail {

/// Whether a code point is a Unicode scalar value, which rules out the surrogates.
inline bool is_unicode_character(char32_t code) { return code <= last_code_point && (code < 0xd800 || code > 0xdfff); }

template <std::endian order>
char32_t first_code_unit(std::string_view text, std::size_t width) {
  char32_t unit = 0;
  for (std::size_t i = 0; i < width; ++i)
    unit = (unit << 8U) | static_cast<unsigned char>(text[order == std::endian::big ? i : width - 1 - i]);
  return unit;
}

template <std::endian order>
Utf8Character first_utf16_character(std::string_view text) {
  if (text.size() < 2) return {Utf8Character::invalid, text.size()};
  const char32_t high = first_code_unit<order>(text, 2);
  if (is_unicode_character(high)) return {high, 2};
  if (high >= 0xdc00) return {Utf8Character::invalid, 2};
  if (text.size() < 4) return {Utf8Character::invalid, text.size()};
  const char32_t low = first_code_unit<order>(text.substr(2), 2);
  if (low < 0xdc00 || low > 0xdfff) return {Utf8Character::invalid, 2};
  return {0x10000 + ((high - 0xd800) << 10U) + (low - 0xdc00), 4};
}

template <std::endian order>
Utf8Character first_utf32_character(std::string_view text) {
  if (text.size() < 4) return {Utf8Character::invalid, text.size()};
  const char32_t code = first_code_unit<order>(text, 4);
  return {is_unicode_character(code) ? code : Utf8Character::invalid, 4};
}

template <char32_t last>
Utf8Character first_byte_as_character(std::string_view text) {
  const char32_t code = static_cast<unsigned char>(text[0]);
  return {code <= last ? code : Utf8Character::invalid, 1};
}

/// Gives the first character of a text that is not empty.
using ReadCharacter = Utf8Character (*)(std::string_view text);

/// As in ICU, which TensorFlow asks, case and separators do not count in the name.
inline ReadCharacter reader_of_encoding(std::string_view encoding) {
  std::string name;
  for (const char letter : encoding) {
    if (letter != '-' && letter != '_' && letter != ' ')
      name += letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
  }
  if (name == "utf8") return first_utf8_character;
  if (name == "utf16be") return first_utf16_character<std::endian::big>;
  if (name == "utf16le") return first_utf16_character<std::endian::little>;
  if (name == "utf32be") return first_utf32_character<std::endian::big>;
  if (name == "utf32le") return first_utf32_character<std::endian::little>;
  if (name == "iso88591" || name == "latin1") return first_byte_as_character<0xff>;
  if (name == "usascii" || name == "ascii") return first_byte_as_character<0x7f>;
  fail(Code::unimplemented,
       "the encoding {} is not implemented; it can be UTF-8, UTF-16-BE, UTF-16-LE, UTF-32-BE, UTF-32-LE, ISO-8859-1 or "
       "US-ASCII",
       quote(encoding));
}

}  // namespace runnel::detail
