#pragma once

// Shapes of values, and their elements in another arrangement. They take what TensorFlow's ops of these names take.

#include <runnel/builder/value.hpp>

#include <vector>

namespace runnel {

/// A vector of the dimensions.
Value shape_of(const Input& x, DType dtype = DType::int32);
/// These two give scalars of int32.
Value rank_of(const Input& x);
Value element_count(const Input& x);

Value zeros_like(const Input& x);
Value ones_like(const Input& x);

/// One dimension may be -1, and any may be a value: `reshape(x, {gather(shape_of(x), 0), -1})`.
Value reshape(const Input& x, const Input& shape);
Value expand_dims(const Input& x, const Input& axis);
Value broadcast_to(const Input& x, const Input& shape);
Value transpose(const Input& x, const Input& order);

Value concat(const Inputs& parts, const Input& axis);
Value stack(const Inputs& parts, int axis = 0);
std::vector<Value> split(const Input& x, int count, const Input& axis);
/// A size of -1 is all the rest.
Value slice(const Input& x, const Input& begin, const Input& size);
/// The rows at the indices. If `x` is a variable, only those rows are read.
Value gather(const Input& x, const Input& indices);

}  // namespace runnel
