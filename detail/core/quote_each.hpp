#pragma once

#include <runnel/detail/core/text.hpp>

#include <functional>
#include <string>
#include <vector>

namespace runnel::detail {

/// Names for an error message, as `{"a", "b"}`.
template <class Range, class Projection = std::identity>
std::string quote_each(const Range& items, Projection name_of = {}) {
  std::vector<std::string> quoted;
  quoted.reserve(items.size());
  for (const auto& item : items) quoted.push_back(quote(std::invoke(name_of, item)));
  return '{' + join(quoted) + '}';
}

}  // namespace runnel::detail
