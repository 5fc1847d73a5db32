// A value of a module, as a view of a term. StableHLO's elementwise ops do not broadcast, so JAX surrounds each with
// broadcasts, transposes and reshapes. Here those only change the view, and data moves when an op needs it to.
#pragma once

#include "sizes.hpp"

#include <runnel/core/function_ref.hpp>

#include <optional>
#include <vector>

namespace runnel::detail::stablehlo {

/// For each axis of a term, the axis of an array that it holds, or `unit_axis` if it has one element.
using AxisMap = Dims;
inline constexpr Index unit_axis = -1;

/// The array repeats its term along each axis that the term does not hold.
class Array {
 public:
  Array() = default;
  Array(Term term, Sizes shape, AxisMap axes);
  /// A term whose axes are the array's.
  Array(Term term, const Sizes& shape);
  /// Takes the sizes that `dims` leaves unknown from the term, when it runs.
  static Array measured(Term term, const Dims& dims);

  Term term() const { return term_; }
  TermGraph& graph() const { return *term_->graph; }
  DType dtype() const { return term_.dtype(); }
  const Sizes& shape() const { return shape_; }
  Index rank() const { return std::ssize(shape_); }
  const AxisMap& axes() const { return axes_; }
  bool holds(Index axis) const;
  /// The position of an axis that the term holds.
  Index position_of(Index axis) const;
  /// The value of all its elements, if that is one known number.
  std::optional<double> number() const { return term_.number(); }

  /// The same view of another term of the same shape.
  Array with(Term term) const { return {term, shape_, axes_}; }
  /// The term with its axes in this order. One that it does not hold has a single element.
  Term arranged(AxisMap order) const;
  /// The same with all the elements of each axis.
  Term dense(const AxisMap& order) const;
  Term dense() const;
  /// The array with a term that holds all its axes.
  Array filled() const;

 private:
  Term term_;
  Sizes shape_;
  AxisMap axes_;
};

using Arrays = std::vector<Array>;

/// 0, 1, ..., `count` - 1.
Dims first_axes(Index count);
/// The axes below `rank` that are not among `axes`.
Dims other_axes(Index rank, const Dims& axes);
Dims joined(Dims first, const Dims& second);
bool includes(const Dims& axes, Index axis);
/// Fails unless the axes are distinct and below the rank.
void check_axes(const Dims& axes, Index rank);
Sizes picked(const Sizes& sizes, const Dims& axes);
Terms dense_terms(const Arrays& arrays);

/// Axis `i` of `x` becomes axis `targets[i]` of the result.
Array broadcast(const Array& x, const Sizes& shape, const Dims& targets);
/// Axis `order[i]` of `x` becomes axis `i` of the result.
Array transpose(const Array& x, const Dims& order);
/// The inverse of that.
Array untranspose(const Array& x, const Dims& order);
Array reshape(const Array& x, const Sizes& shape);
Array iota(TermGraph& graph, DType dtype, const Sizes& shape, Index axis);

/// Applies an elementwise function to arrays of one shape, or scalars. The result holds only the axes that some operand
/// holds, in the order that the newest of them has.
Array elementwise(const Arrays& operands, FunctionRef<Term(const Terms&)> function);

/// The elements of a short vector, or of a scalar, of int32 or int64, if they are known without reading a tensor.
std::optional<Sizes> known_elements(const Array& x);
/// The same for any short array of integers.
Sizes elements_of(const Array& x);
/// A scalar if `shape` is empty, and else a vector.
Array from_elements(TermGraph& graph, const Sizes& elements, DType dtype, const Sizes& shape);

// slicing.cpp

Array slice(const Array& x, const Sizes& starts, const Sizes& limits, const Dims& strides);
Array slice_along(const Array& x, Index axis, const Size& start, const Size& limit, Index stride = 1);
/// Starts that would put the slice outside `x` are moved to the nearest that do not.
Array dynamic_slice(const Array& x, const Sizes& starts, const Sizes& sizes);
Array dynamic_update(const Array& x, const Array& update, const Sizes& starts);
/// Negative amounts cut elements off. `interior` is the padding between each two elements.
Array pad(const Array& x, const Array& value, const Sizes& low, const Sizes& high, const Sizes& interior);
Array concatenate(const Arrays& parts, Index axis);
Array reverse(const Array& x, const Dims& axes);

}  // namespace runnel::detail::stablehlo
