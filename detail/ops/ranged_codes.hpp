#pragma once

// The arithmetic of TensorFlow 1's quantised tensors. TensorFlow has several conversions between codes and real
// numbers, which round differently. Each op here uses the one that it uses there, so that it gives the same codes.

#include "expressions.hpp"

namespace runnel::detail::composing {

/// Rounds halves away from zero.
Expr rounded_away(const Expr& x);

/// The real numbers, float32 scalars, that the lowest and the highest code of a quantised dtype stand for.
struct CodeRange {
  /// It fails unless the dtype is quantised.
  CodeRange(DType its_dtype, Expr its_min, Expr its_max);

  double lowest() const;
  double highest() const;
  /// The number of steps from the lowest code to the highest.
  double steps() const { return highest() - lowest(); }

  // These work in float64, as TensorFlow does for single numbers. Their codes are int64.

  Expr unclamped_code_of(const Amount& real) const;
  Expr code_of(const Amount& real) const { return clamped(unclamped_code_of(real), lowest(), highest()); }
  Expr real_of(const Amount& code) const;

  // These work in float32, as TensorFlow does for tensors. Their codes are the plain integers that hold the dtype.

  Expr codes_of(const Expr& reals) const;
  Expr reals_of(const Expr& codes) const;

  DType dtype;
  Expr min;
  Expr max;
};

/// A quantised tensor, as plain integers with their range.
struct RangedCodes {
  /// From the op's inputs: the tensor, and its minimum, which the maximum follows unless that is given too.
  static RangedCodes of_inputs(Composition& op, std::size_t tensor, std::size_t min, std::size_t max = 0);

  /// The codes as int32, less the code of zero.
  Expr centred() const;
  /// Sets the op's three outputs. The codes are cast to the range's dtype first.
  void set_as_outputs() const;

  Expr codes;
  CodeRange range;
};

}  // namespace runnel::detail::composing
