#pragma once

#include <runnel/core/function_ref.hpp>
#include <runnel/core/shape.hpp>

#include <cstdint>
#include <string>

namespace runnel {

enum class ListLayout : std::uint8_t {
  /// As NumPy prints: a line for each row, and only the edges of more than 1,000 elements.
  for_reading,
  /// Every element, on one line, as JSON has them.
  whole,
};

/// A list for each axis, such as "[[1, 2], [3, 4]]". `element` gives the text of a position in row-major order.
std::string nested_lists(const Shape& shape, FunctionRef<std::string(Index)> element, ListLayout layout);

}  // namespace runnel
