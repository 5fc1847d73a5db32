#pragma once

#include <string>

namespace runnel::detail {

template <class Item>
void copy_item(const Item& from, Item& to) {
  to = from;
}

/// Limits count the length of a string, so one that was long before must not keep that memory.
inline void trim_capacity(std::string& text) {
  constexpr std::size_t slack = 64;
  if (text.capacity() > 2 * text.size() + slack) text.shrink_to_fit();
}

/// Batches of text are mostly padding, which then costs no call.
inline void copy_item(const std::string& from, std::string& to) {
  if (!from.empty() || !to.empty()) trim_capacity(to = from);
}

}  // namespace runnel::detail
