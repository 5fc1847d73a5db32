#pragma once

#include <runnel/detail/core/strided_copy.hpp>
#include <runnel/detail/ops/dimensions.hpp>

#include <algorithm>
#include <utility>

namespace runnel::detail {

/// What is left of a tensor when some of its axes are given an index, as in `x[:, 3, 0]`.
class TensorPart {
 public:
  static constexpr Index whole_axis = -1;

  /// Takes an index, or `whole_axis`, for each axis of the tensor.
  explicit TensorPart(Dims indices) : indices_(std::move(indices)) {}
  static TensorPart all_of(Index rank) { return TensorPart(Dims(rank, whole_axis)); }

  const Dims& indices() const { return indices_; }
  int rank() const { return static_cast<int>(std::ranges::count(indices_, whole_axis)); }

  /// The smaller part at an index along one of this part's own axes.
  TensorPart at(int axis, Index index) const {
    Dims indices = indices_;
    *std::ranges::find_if(indices, [&](Index each) { return each == whole_axis && axis-- == 0; }) = index;
    return TensorPart(std::move(indices));
  }

  PartialShape shape_in(const PartialShape& whole) const { return whole.has_rank() ? kept(whole.dims()) : whole; }
  Layout layout_in(const Shape& whole) const {
    const Dims strides = row_major_strides(whole.dims());
    Index offset = 0;
    for (std::size_t axis = 0; axis < strides.size(); ++axis)
      offset += std::max<Index>(indices_[axis], 0) * strides[axis];
    return {offset, kept(strides)};
  }

  friend bool operator==(const TensorPart&, const TensorPart&) = default;

 private:
  Dims kept(const Dims& numbers) const {
    Dims some;
    for (std::size_t axis = 0; axis < indices_.size(); ++axis) {
      if (indices_[axis] == whole_axis) some.push_back(numbers.at(axis));
    }
    return some;
  }

  Dims indices_;
};

}  // namespace runnel::detail
