#pragma once

#include <runnel/detail/text/unicode.hpp>

#include <runnel/core/error.hpp>

#include <string_view>

namespace runnel::detail {

/// Protobuf's own readers refuse a whole file if one of its strings is not UTF-8.
inline void require_utf8_name(std::string_view what, std::string_view name) {
  require(!name.empty(), "{} cannot be empty", what);
  for (std::string_view rest = name; !rest.empty();) {
    const auto [code, length] = first_utf8_character(rest);
    require(code != Utf8Character::invalid, "{} must be UTF-8, but is {}", what, quote(name));
    rest.remove_prefix(length);
  }
}

}  // namespace runnel::detail
