#pragma once

// Tensors as TensorProto messages. These functions are compiled in the library, since they need protozero.

#include <runnel/core/tensor.hpp>

#include <string>
#include <string_view>

namespace runnel::detail {

/// TensorFlow packs the strings of a sparse tensor into one field, and gives those of any other a field each.
std::string serialize_tensor(const Tensor& tensor, bool packs_strings);
/// Bytes that are no TensorProto are InvalidArgument. The result counts against the budget.
Tensor deserialize_tensor(std::string_view bytes, const MemoryBudget& budget);

}  // namespace runnel::detail
