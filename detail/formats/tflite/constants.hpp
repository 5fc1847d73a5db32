#pragma once

#include "../load_budget.hpp"
#include "flat_table.hpp"

#include <runnel/core/tensor.hpp>

#include <cstdint>
#include <string_view>

namespace runnel::detail::tflite {

struct StoredConstant {
  std::string_view bytes;
  std::uint8_t type;  // as the schema numbers it
  FlatTable sparsity;
};

/// The dense tensor, which is counted in the budget before it is made.
Tensor decode_constant(const StoredConstant& stored, const Shape& shape, LoadBudget& budget);

}  // namespace runnel::detail::tflite
