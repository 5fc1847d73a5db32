#pragma once

// Checks that the shape rules of several families share.

#include <runnel/detail/ops/dimensions.hpp>
#include <runnel/ops/op.hpp>

#include <initializer_list>
#include <string_view>

namespace runnel::detail {

/// Checks a type attribute other than T. The attribute T is checked against the op's `types` by the planner.
inline void require_type_among(const NodeView& op, std::string_view attribute, DTypeSet allowed) {
  const auto dtype = op.attribute<DType>(attribute);
  require(allowed.contains(dtype), "{} cannot be {}; it can be {}", attribute, dtype, allowed);
}

inline void require_scalar_inputs(const Inference& op, std::initializer_list<int> inputs) {
  for (const int input : inputs) op.shape(input, 0);
}

/// The length that two inputs must share.
inline Index common_length(Index a, Index b, std::string_view a_name, std::string_view b_name) {
  require(compatible(a, b), "there are {} {} for {} {}", a, a_name, b, b_name);
  return merge_dims(a, b);
}

/// An integer input that gives a size, and so cannot be negative; `unknown_dim` if only a run will give it.
inline Index size_input(Inference& op, int input, std::string_view name) {
  const std::optional<Index> size = op.integer(input);
  require(size.value_or(0) >= 0, "{} cannot be {}", name, size.value_or(0));
  return size.value_or(unknown_dim);
}

}  // namespace runnel::detail
