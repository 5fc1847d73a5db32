#pragma once

#include "../load_budget.hpp"
#include "../protobuf/message.hpp"

#include <runnel/graph/attributes.hpp>

#include <cstddef>
#include <cstdint>

namespace runnel::detail {

/// A DataType. TensorFlow 1's reference types become the types that they refer to.
DType dtype_from_number(std::int64_t number);

/// A TensorShapeProto.
PartialShape parse_shape(Message message);
std::string encode_shape(const PartialShape& shape);

/// A TensorProto, or why it cannot be held. It may list only its first elements, and the last of those then repeats.
Attribute parse_tensor(Message message, LoadBudget& budget);

/// Where a TensorProto has its strings: each in a field, or all in `tensor_content`, after their lengths.
enum class StringLayout : std::uint8_t { listed, packed };
std::string encode_tensor(const Tensor& tensor, StringLayout layout = StringLayout::listed);

}  // namespace runnel::detail
