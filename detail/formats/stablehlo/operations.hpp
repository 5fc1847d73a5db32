// XLA's operations on arrays that take more than a few numbers to describe. The instructions of StableHLO and the older
// XLA ops of TensorFlow's graphs both become these.
#pragma once

#include "array.hpp"

#include <functional>
#include <string_view>

namespace runnel::detail::stablehlo {

/// The dtype in which TensorFlow's ops compute a product of this one, and an operand in that dtype.
DType product_dtype(DType result);
Array as_factor(const Array& x, DType result);

/// XLA's one convolution, which is also a transposed one and both of a convolution's gradients.
struct Convolution {
  Array input;   // [batch, space..., channels]
  Array filter;  // [space..., channels of a group, output channels]
  Dims strides;
  Dims spacings;  // between the elements of the input, with zeros in the gaps
  Dims dilations;
  Sizes padding;  // before and after each axis in turn
  Index feature_groups;
  Index batch_groups;
};

/// The result has the input's order of axes.
Array convolve(Convolution convolution);

/// The function of scalars that a reduction, a scatter or a sort applies to elements.
struct Computation {
  /// StableHLO's name for the op, such as "add", that is all that it does to its two arguments. It is "second" if it
  /// only returns the second, and empty for any other.
  std::string_view only_op;
  /// Applies it to each element of arrays of one shape, or scalars.
  std::function<Arrays(const Arrays&)> apply;

  /// Applies one that takes `a` and then `b`, and gives arrays of their dtypes.
  Arrays combine(const Arrays& a, const Arrays& b) const;
};

/// The "dimension numbers" of a gather or a scatter. The *windows* are a gather's result, or a scatter's updates.
struct Indexing {
  Dims offset_axes;      // of the windows
  Dims collapsed_axes;   // of the operand, along which a window has one element and no axis
  Dims started_axes;     // of the operand, one for each element of an index vector
  Dims operand_batches;  // the axes of the operand that go with `index_batches`
  Dims index_batches;
  Index vector_axis;
};

/// `extents` has the size of a window along each axis of `x`.
Array gather(const Array& x, const Array& indices, const Indexing& indexing, const Sizes& extents);
Arrays scatter(const Arrays& operands, const Array& indices, const Arrays& updates, const Indexing& indexing,
               const Computation& computation);

/// A sliding window. Each member has a number for each axis.
struct Sliding {
  Sizes extents;
  Dims strides;
  Dims spacings;  // between the elements of the input, which is "base dilation"
  Dims dilations;
  Sizes low{};
  Sizes high{};

  /// Completes and checks it. `pairs` has the padding before and after each axis in turn.
  Sliding& padded_by(const Sizes& pairs, Index rank);
  /// The axes along which the result differs from the input.
  Dims moving_axes() const;
  bool is_dense() const;
  /// How many positions the window has along an axis of a padded input, before the stride skips some.
  Size places_in(const Size& size, Index axis) const;
};

Arrays reduce(const Arrays& inputs, const Arrays& initial, const Dims& axes, const Computation& computation);
Arrays reduce_windows(const Arrays& inputs, const Arrays& initial, const Sliding& window,
                      const Computation& computation);

/// Sorts along the last axis, and is stable. `goes_before` takes two elements of each array in turn.
Arrays sort_by_comparing(const Arrays& arrays, const Computation& goes_before);

}  // namespace runnel::detail::stablehlo
