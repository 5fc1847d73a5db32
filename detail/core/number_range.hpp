#pragma once

#include <runnel/core/shape.hpp>

#include <algorithm>
#include <charconv>
#include <string_view>

namespace runnel::detail {

/// For a number too far from 1 for its type, on which side of 1 it lies.
inline bool spells_tiny_number(std::string_view text, bool is_hex) {
  const std::string_view digits = text.substr(0, text.find_first_of(is_hex ? "pP" : "eE"));
  const auto leading = static_cast<Index>(std::min(digits.find('.'), digits.size())) -
                       static_cast<Index>(digits.find_first_not_of("0."));
  std::string_view tail = text.substr(std::min(digits.size() + 1, text.size()));
  if (tail.starts_with('+')) tail.remove_prefix(1);
  int exponent = 0;
  if (std::from_chars(tail.data(), tail.data() + tail.size(), exponent).ec == std::errc::result_out_of_range) {
    return tail.starts_with('-');
  }
  return leading * (is_hex ? 4 : 1) + exponent < 0;
}

}  // namespace runnel::detail
