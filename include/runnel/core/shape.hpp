#pragma once

#include <runnel/core/error.hpp>

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <utility>
#include <vector>

namespace runnel {

using Index = std::int64_t;
using Dims = std::vector<Index>;

/// The most dimensions that a tensor can have, as in TensorFlow.
inline constexpr int max_rank = 254;

namespace detail {
/// The product of the dimensions. Fails unless a `Shape` can have them.
Index checked_size(const Dims& dims);
}  // namespace detail

/// The dimensions of a tensor. None is negative, and no product of them overflows.
class Shape {
 public:
  /// The shape of a scalar.
  Shape() = default;
  Shape(std::initializer_list<Index> dims) : Shape(Dims(dims)) {}
  Shape(Dims dims);

  int rank() const { return static_cast<int>(dims_.size()); }
  Index operator[](int axis) const { return dims_[axis]; }
  Index back() const { return dims_.back(); }
  const Dims& dims() const { return dims_; }

  /// The number of elements.
  Index size() const { return size_; }
  /// The product of the dimensions from `first` up to, and without, `last`.
  Index size(int first, int last) const {
    Index product = 1;
    for (int axis = first; axis < last; ++axis) product *= dims_[axis];
    return product;
  }

  friend bool operator==(const Shape&, const Shape&) = default;

 private:
  Dims dims_;
  Index size_ = 1;
};

/// A dimension of a `PartialShape` that is not known. Test with `is_known`: the planner uses other negative numbers
/// to tell unknown dimensions apart.
inline constexpr Index unknown_dim = -1;

constexpr bool is_known(Index dim) { return dim >= 0; }

/// What is known of a shape before a run: perhaps not every dimension, perhaps not even the rank.
class PartialShape {
 public:
  /// The shape of a scalar.
  PartialShape() = default;
  PartialShape(std::initializer_list<Index> dims) : dims_(dims) {}
  PartialShape(Dims dims) : dims_(std::move(dims)) {}
  PartialShape(const Shape& shape) : dims_(shape.dims()) {}

  static PartialShape unknown() {
    PartialShape shape;
    shape.has_rank_ = false;
    return shape;
  }
  static PartialShape of_rank(Index rank) {
    require(rank <= max_rank, "a rank of {} is above the limit of {}", rank, max_rank);
    return Dims(rank, unknown_dim);
  }

  bool has_rank() const { return has_rank_; }
  /// -1 if unknown.
  int rank() const { return has_rank_ ? static_cast<int>(dims_.size()) : -1; }
  Index operator[](int axis) const { return dims_[axis]; }
  Index back() const { return dims_.back(); }
  const Dims& dims() const { return dims_; }

  bool is_complete() const { return has_rank_ && std::ranges::all_of(dims_, is_known); }
  /// The number of elements, or `unknown_dim`.
  Index size() const { return is_complete() ? detail::checked_size(dims_) : unknown_dim; }

  friend bool operator==(const PartialShape&, const PartialShape&) = default;

 private:
  Dims dims_;
  bool has_rank_ = true;
};

/// "[2, 3]"; an unknown dimension reads "?", and an unknown rank "[...]".
std::string to_string(const Shape& shape);
std::string to_string(const PartialShape& shape);

/// Whether the two could turn out to be equal.
constexpr bool compatible(Index a, Index b) { return !is_known(a) || !is_known(b) || a == b; }

namespace detail {

/// `compatible`, with no temporary.
inline bool fits(const Shape& shape, const PartialShape& pattern) {
  return !pattern.has_rank() ||
         std::ranges::equal(shape.dims(), pattern.dims(), [](Index x, Index y) { return compatible(x, y); });
}

}  // namespace detail

inline bool compatible(const PartialShape& a, const PartialShape& b) {
  return !a.has_rank() || !b.has_rank() ||
         std::ranges::equal(a.dims(), b.dims(), [](Index x, Index y) { return compatible(x, y); });
}

}  // namespace runnel
