#pragma once

// What the gradient rules of several families share. `op` is a `Backward`, and the other arguments are values.

#include <runnel/core/dtype.hpp>
#include <runnel/core/shape.hpp>

namespace runnel::detail {

bool is_complex_value(const auto& x) { return dtypes::complexes.contains(x.dtype()); }

/// It has the dtype of `x`.
template <class Value>
Value without_imaginary_part(const Value& x) {
  return is_complex_value(x) ? 0.5 * (x + conj(x)) : x;
}

/// The size of an axis, which counts from the end if it is negative.
auto size_of_axis(const auto& x, int axis) {
  return axis < 0 ? gather(shape_of(x), rank_of(x) + axis) : gather(shape_of(x), axis);
}

/// The numbers of the elements of `x`, in its shape. An op that only moves elements, and is given these, shows where
/// each element of its result came from.
auto positions_of(const auto& op, const auto& x) {
  return reshape(op.make("Range", {0, element_count(x), 1}), shape_of(x));
}

/// The gradient of `x`, given that of the elements which were taken from its `positions`. Negative ones are left out.
auto summed_at_positions(const auto& op, const auto& gradient, const auto& positions, const auto& x) {
  return reshape(op.make("UnsortedSegmentSum", {gradient, positions, element_count(x)}), shape_of(x));
}

}  // namespace runnel::detail
