#pragma once

#include <runnel/core/tensor.hpp>
#include <runnel/detail/core/strided_copy.hpp>

namespace runnel::detail {

/// A box of a weight's elements, of which folding has put a copy into another tensor.
struct WeightPart {
  Shape whole;  // the shape in which the weight was seen
  Dims corner;
  Dims sizes;
  Tensor holder;
  Layout in_holder;

  Layout in_whole() const {
    Layout layout{0, row_major_strides(whole.dims())};
    for (std::size_t axis = 0; axis < corner.size(); ++axis) layout.offset += corner[axis] * layout.strides[axis];
    return layout;
  }

  bool overlaps(const WeightPart& other) const {
    if (whole != other.whole) return true;  // or it may
    for (std::size_t axis = 0; axis < corner.size(); ++axis) {
      const bool is_apart =
          corner[axis] + sizes[axis] <= other.corner[axis] || other.corner[axis] + other.sizes[axis] <= corner[axis];
      if (is_apart) return false;
    }
    return true;
  }
};

}  // namespace runnel::detail
