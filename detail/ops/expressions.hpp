#pragma once

// The words in which ops are composed. Each function adds nodes to the composition of its operands.

#include "composition.hpp"

#include <concepts>
#include <optional>
#include <string_view>

namespace runnel::detail::composing {

/// An operand that may be a plain number, which then takes the dtype of the other one.
class Amount {
 public:
  Amount(Expr tensor) : tensor_(std::move(tensor)) {}
  template <class Number>
    requires std::is_arithmetic_v<Number>
  Amount(Number number) : number_(static_cast<double>(number)) {}

  const Expr* tensor() const { return tensor_ ? &*tensor_ : nullptr; }
  /// The tensor, or the number as a scalar of this dtype.
  Expr as_tensor(Composition& op, DType dtype) const;

 private:
  std::optional<Expr> tensor_;
  double number_ = 0;
};

using Amounts = std::vector<Amount>;

/// Adds an op whose one result has the dtype of its first input. Numbers among the inputs are int32.
Expr make(std::string_view op, const Amounts& inputs, Attributes attributes = {});
/// The same with a result of this dtype.
Expr make_as(DType dtype, std::string_view op, const Amounts& inputs, Attributes attributes = {});
/// Adds an elementwise op. One of the operands must be a tensor.
Expr binary(std::string_view op, const Amount& x, const Amount& y);
Expr compare(std::string_view op, const Amount& x, const Amount& y);

inline Expr operator+(const Amount& x, const Amount& y) { return binary("AddV2", x, y); }
inline Expr operator-(const Amount& x, const Amount& y) { return binary("Sub", x, y); }
inline Expr operator*(const Amount& x, const Amount& y) { return binary("Mul", x, y); }
/// Integers are rounded toward zero.
inline Expr operator/(const Amount& x, const Amount& y) { return binary("Div", x, y); }
inline Expr operator-(const Expr& x) { return make("Neg", {x}); }
inline Expr minimum(const Amount& x, const Amount& y) { return binary("Minimum", x, y); }
inline Expr maximum(const Amount& x, const Amount& y) { return binary("Maximum", x, y); }
inline Expr clamped(const Expr& x, const Amount& low, const Amount& high) { return minimum(maximum(x, low), high); }
inline Expr equal(const Amount& x, const Amount& y) { return compare("Equal", x, y); }
inline Expr less(const Amount& x, const Amount& y) { return compare("Less", x, y); }
inline Expr at_most(const Amount& x, const Amount& y) { return compare("LessEqual", x, y); }
inline Expr both(const Expr& a, const Expr& b) { return binary("LogicalAnd", a, b); }
Expr select(const Expr& condition, const Amount& if_true, const Amount& if_false);

Expr cast(const Expr& x, DType dtype);
/// Halves as float32, and all else as it is.
Expr widened(const Expr& x);
/// Sets the op's outputs, each cast to the dtype that the op declares.
void set_narrowed_outputs(Composition& op, Exprs outputs);

// Sizes and axes are int32.

Expr vector_of(Composition& op, const Amounts& elements);
Expr shape_of(const Expr& x);
Expr size_along(const Expr& x, const Amount& axis);
Expr element_count(const Expr& x);
Expr range_to(const Expr& count);
Expr reshaped(const Expr& x, const Amounts& sizes);
Expr transposed(const Expr& x, const Amounts& axes);
Expr joined(const Exprs& parts, int axis);
Exprs split_evenly(const Expr& x, int count, int axis);
/// The part of a vector or of a matrix's rows that starts at `first`.
Expr rows_of(const Expr& x, int rank, const Amount& first, const Amount& count);

/// Fails a run in which the condition, a scalar, is false. The error has the message, and the tensors after it.
void check(const Expr& condition, std::string_view message, const Exprs& shown = {});
/// The tensor, which must have this rank.
Expr of_rank(const Expr& x, int rank);
/// The tensor, which must have these sizes. Most ops would broadcast one that has fewer.
Expr of_shape(const Expr& x, std::string_view name, const Amounts& sizes);

/// One step of a `scan`.
struct Scanned {
  Exprs states;
  /// Each has the dtype and the shape of the first state.
  Exprs outputs;
};

/// Calls `step(time, item, states)` for each of the `count` items along the first axis of the sequence. Returns the
/// last states, and the outputs of all steps, stacked. The loop has the form of Keras's, which the planner's passes
/// know.
Scanned scan(const Expr& sequence, const Expr& count, const Exprs& states, std::size_t output_count,
             FunctionRef<Scanned(const Expr&, const Expr&, const Exprs&)> step);

/// Resizes NHWC images along their width and then their height. `blend(lower, upper, fraction, axis)` interpolates
/// between two neighbours, by a float32 fraction.
Expr resized(const Expr& images, const Expr& size, bool aligns_corners, bool centres_pixels,
             FunctionRef<Expr(const Expr&, const Expr&, const Expr&, int)> blend);

}  // namespace runnel::detail::composing
