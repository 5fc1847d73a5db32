#pragma once

#include <runnel/core/shape.hpp>

namespace runnel::detail {

/// Rows of an operand and of a result, which may be the same memory.
struct UnaryBlock {
  const void* x = nullptr;
  void* y = nullptr;
  Index columns = 1;
  float parameter = 0;
  Index rows = 1;
  Index x_row_stride = 0;
  Index y_row_stride = 0;
};

using UnaryLoop = void (*)(const UnaryBlock&);

}  // namespace runnel::detail
