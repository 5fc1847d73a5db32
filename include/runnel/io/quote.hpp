#pragma once

// The names in a model can hold any bytes, so a tool must not print them as they are.

#include <runnel/detail/core/text.hpp>

#include <string>
#include <string_view>

namespace runnel {

/// `std::string quote(std::string_view text)` gives the text as Runnel's errors show a name: in double quotes, with
/// quotes, backslashes, invisible characters and invalid UTF-8 escaped.
using detail::quote;

/// The text itself if nothing in it needs an escape, and else `quote(text)`.
inline std::string quote_if_needed(std::string_view text) {
  std::string quoted = quote(text);
  if (quoted.size() == text.size() + 2) return std::string(text);
  return quoted;
}

}  // namespace runnel
