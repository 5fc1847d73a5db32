#pragma once

#include <runnel/builder/value.hpp>

#include <optional>
#include <source_location>
#include <vector>

namespace runnel {

/// Adds the nodes that compute the gradient of the sum of `y`'s elements, for each of the `xs`: variables, or any
/// tensors of floats. Where `y` does not depend on one, or only through flat ops such as Floor, the result is no value.
/// An op on the way that has no gradient is NotFound.
std::vector<Value> gradients(const Value& y, const std::vector<Value>& xs,
                             std::source_location where = std::source_location::current());

/// The same for the sum of `ys[i] * dys[i]`.
std::vector<Value> gradients(const std::vector<Value>& ys, const std::vector<Value>& dys, const std::vector<Value>& xs,
                             std::source_location where = std::source_location::current());

/// `x`, as a constant to `gradients`.
Value stop_gradient(const Input& x);

/// A tensor that is zero but for some rows. Rows of the same index add up.
struct SparseRows {
  Value indices;  ///< a vector
  Value rows;
};

/// The rows of a gradient that comes only from gathers. A run that uses just these never makes the whole tensor.
std::optional<SparseRows> sparse_rows(const Value& gradient);

}  // namespace runnel
