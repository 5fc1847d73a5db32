#pragma once

#include <string>

namespace runnel::detail {

template <class Item>
void copy_item(const Item& from, Item& to) {
  to = from;
}

/// Batches of text are mostly padding, which then costs no call.
inline void copy_item(const std::string& from, std::string& to) {
  if (!from.empty() || !to.empty()) to = from;
}

}  // namespace runnel::detail
