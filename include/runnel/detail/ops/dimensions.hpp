#pragma once

// Arithmetic for shape rules: it carries unknown dimensions along, and refuses to overflow.

#include <runnel/core/error.hpp>
#include <runnel/core/shape.hpp>

#include <algorithm>
#include <optional>
#include <vector>

namespace runnel::detail {

inline Index add_dims(Index a, Index b) {
  Index sum = unknown_dim;
  if (is_known(a) && is_known(b)) require(!__builtin_add_overflow(a, b, &sum), "the size {} + {} overflows", a, b);
  return sum;
}

inline Index multiply_dims(Index a, Index b) {
  Index product = unknown_dim;
  if (is_known(a) && is_known(b)) require(!__builtin_mul_overflow(a, b, &product), "the size {} * {} overflows", a, b);
  return product;
}

/// `dim / divisor`, which must leave no remainder.
inline Index divide_dim(Index dim, Index divisor) {
  if (!is_known(dim)) return unknown_dim;
  require(divisor > 0 && dim % divisor == 0, "a dimension of {} cannot be divided evenly by {}", dim, divisor);
  return dim / divisor;
}

/// The better known of two dimensions that must be equal.
constexpr Index merge_dims(Index a, Index b) { return is_known(b) ? b : a; }

/// All that is known of two shapes that must be equal.
inline PartialShape merge_shapes(const PartialShape& a, const PartialShape& b) {
  require(compatible(a, b), "the shapes {} and {} must be equal", a, b);
  if (!a.has_rank() || !b.has_rank()) return a.has_rank() ? a : b;
  Dims dims(a.rank());
  std::ranges::transform(a.dims(), b.dims(), dims.begin(), merge_dims);
  return dims;
}

/// What is known of a tensor that has one shape or the other.
inline PartialShape either_shape(const PartialShape& a, const PartialShape& b) {
  if (!a.has_rank() || a.rank() != b.rank()) return PartialShape::unknown();
  Dims dims(a.rank());
  std::ranges::transform(a.dims(), b.dims(), dims.begin(), [](Index x, Index y) { return x == y ? x : unknown_dim; });
  return dims;
}

/// NumPy's broadcasting; nothing if the shapes do not fit.
inline std::optional<PartialShape> try_broadcast(const PartialShape& a, const PartialShape& b) {
  if (!a.has_rank() || !b.has_rank()) return PartialShape::unknown();
  Dims dims = (a.rank() >= b.rank() ? a : b).dims();
  const Dims& shorter = (a.rank() >= b.rank() ? b : a).dims();
  auto dim = dims.end() - std::ssize(shorter);
  for (const Index other : shorter) {
    if (other != 1 && other != *dim) {
      if (*dim != 1 && !compatible(*dim, other)) return std::nullopt;
      if (*dim == 1 || is_known(other)) {
        *dim = other;
      } else if (!is_known(*dim)) {
        *dim = unknown_dim;  // either size might be 1, and give way to the other
      }
    }
    ++dim;
  }
  return dims;
}

inline PartialShape broadcast(const PartialShape& a, const PartialShape& b) {
  std::optional<PartialShape> both = try_broadcast(a, b);
  if (!both) fail(Code::invalid_argument, "the shapes {} and {} cannot be broadcast together", a, b);
  return *std::move(both);
}

/// Checks an axis, which counts from the end if it is negative, and returns it counted from 0.
inline int normalize_axis(Index axis, int rank) {
  require(axis >= -rank && axis < rank, "the axis {} is outside [{}, {})", axis, -rank, rank);
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

/// For each of `rank` axes, whether `axes` names it. None may be named twice.
inline std::vector<bool> mark_axes(const Dims& axes, int rank) {
  std::vector<bool> marked(rank);
  for (const Index axis : axes) {
    require(!marked[normalize_axis(axis, rank)], "the axes {} name one axis twice", axes);
    marked[normalize_axis(axis, rank)] = true;
  }
  return marked;
}

/// The dimensions from `first` up to, and without, `last`.
inline Dims slice_dims(const Dims& dims, Index first, Index last) {
  return {dims.begin() + first, dims.begin() + last};
}

inline Dims join_dims(Dims front, const Dims& back) {
  front.insert(front.end(), back.begin(), back.end());
  return front;
}

inline Dims with_dim(Dims dims, int axis, Index size) {
  dims[axis] = size;
  return dims;
}

inline Dims insert_dim(Dims dims, int axis, Index size) {
  dims.insert(dims.begin() + axis, size);
  return dims;
}

inline Dims erase_dim(Dims dims, int axis) {
  dims.erase(dims.begin() + axis);
  return dims;
}

/// A shape of the same rank, if that is known, with unknown dimensions.
inline PartialShape only_rank(const PartialShape& shape) {
  return shape.has_rank() ? PartialShape::of_rank(shape.rank()) : shape;
}

/// The shape with `unknown_dim` for every unknown dimension, so that it claims none to be equal to another.
inline PartialShape plain(const PartialShape& shape) {
  Dims dims = shape.dims();
  for (Index& dim : dims) dim = std::max(dim, unknown_dim);
  return shape.has_rank() ? PartialShape(dims) : shape;
}

inline PartialShape stacked_shape(Index count, const PartialShape& item) {
  return item.has_rank() ? insert_dim(item.dims(), 0, count) : item;
}

}  // namespace runnel::detail
