#pragma once

#include <runnel/detail/core/text.hpp>

#include <string>

namespace runnel::cli {

/// A name from a file, in quotes if it has characters that a terminal would act on.
inline std::string printable(const std::string& name) {
  std::string quoted = detail::quote(name);
  return quoted.size() == name.size() + 2 ? name : quoted;
}

}  // namespace runnel::cli
