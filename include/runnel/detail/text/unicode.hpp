#pragma once

#include <runnel/detail/core/utf8.hpp>

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace runnel::detail {

constexpr bool is_utf8_continuation(char byte) { return (static_cast<unsigned char>(byte) & 0xc0U) == 0x80U; }

/// By Unicode's rules for no particular language. Invalid bytes become U+FFFD.
std::string utf8_in_case(std::string_view text, bool upper);

/// A set of code points.
class CharacterSet {
 public:
  CharacterSet() = default;
  CharacterSet(char32_t first, char32_t last) : ranges_{{first, last}} {}
  /// A general category such as "Lu", or a group such as "L". Empty if there is none of that name.
  static CharacterSet of_category(std::string_view name);

  bool empty() const { return ranges_.empty(); }
  bool contains(char32_t code) const;
  void add(const CharacterSet& other);
  CharacterSet complement() const;
  CharacterSet in_any_case() const;

 private:
  struct Range {
    char32_t first;
    char32_t last;
  };

  void merge_ranges();

  std::vector<Range> ranges_;  // sorted and apart
};

}  // namespace runnel::detail
