#pragma once

#include "../vector/attention.hpp"

#include <runnel/kernels/binding.hpp>

#include <array>
#include <string>
#include <string_view>

namespace runnel::detail {

/// The product of queries and keys, a softmax along the keys, and the product of that with values. It computes a few
/// queries at a time, so the matrix of scores never exists.
///
/// Its inputs are the queries, the keys and the values, and then the operands of its `functions`. Each of the
/// attributes `queries`, `keys`, `values`, `scores` and `output` has a letter for each axis, as in Einsum. A capital
/// letter says that the axis is broadcast against the earlier ones of that name. `functions` has a character for each
/// step from the first product to the second.
///
/// Each of the first three inputs may be some columns of a wider tensor. It then has its one of `column_attributes`:
/// the first of those columns, and the sizes of the axes that they stand for. Or it is a `TensorPart` of its
/// input, and has its one of `part_attributes`.
struct AttentionOp {
  static constexpr std::string_view name = "_Attention";
  static constexpr std::string_view signature = "inputs: T... -> outputs: T...";

  /// The character of each `ScoreFunction`. The last two take a condition and a scalar, and the others one operand.
  static constexpr std::string_view function_signs = "*/+-?!";
  static constexpr char softmax_sign = 's';
  static constexpr std::array column_attributes = {"query_columns", "key_columns", "value_columns"};
  static constexpr std::array part_attributes = {"query_part", "key_part", "value_part"};

  static void infer(Inference& op);
  static Launch bind(Binding& op);
};

}  // namespace runnel::detail
