#pragma once

// Arithmetic on values. Any other op is a call of `apply_op`.

#include <runnel/builder/value.hpp>

#include <string>
#include <vector>

namespace runnel {

Value abs(const Input& x);
Value square(const Input& x);
Value sqrt(const Input& x);
Value rsqrt(const Input& x);
Value exp(const Input& x);
Value log(const Input& x);
Value sin(const Input& x);
Value cos(const Input& x);
Value tanh(const Input& x);
/// The complex conjugate. A real value is its own, and gets no new node.
Value conj(const Value& x);

Value pow(const Input& x, const Input& y);
Value maximum(const Input& x, const Input& y);
Value minimum(const Input& x, const Input& y);
Value equal(const Input& x, const Input& y);
Value where(const Input& condition, const Input& if_true, const Input& if_false);
Value cast(const Input& x, DType dtype);

struct Transposed {
  bool a = false;
  bool b = false;
};

/// The product of matrices, or of batches of them, which broadcast.
Value matmul(const Input& a, const Input& b, Transposed transposed = {});
/// It takes one or two operands: `einsum("bqd,bkd->bqk", {queries, keys})`.
Value einsum(std::string equation, const Inputs& operands);

/// These reduce all the elements to a scalar.
Value reduce_sum(const Input& x);
Value reduce_mean(const Input& x);
/// These reduce along an axis, or along a list of axes.
Value reduce_sum(const Input& x, const Input& axes, bool keep_dims = false);
Value reduce_mean(const Input& x, const Input& axes, bool keep_dims = false);
Value reduce_max(const Input& x, const Input& axes, bool keep_dims = false);
/// The positions are int64.
Value argmax(const Input& x, const Input& axis = -1);

}  // namespace runnel
