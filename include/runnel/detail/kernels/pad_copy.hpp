#pragma once

#include <runnel/detail/core/strided_copy.hpp>
#include <runnel/ops/pad.hpp>

#include <optional>
#include <vector>

namespace runnel::detail {

/// Where an array of `dims` lies once it is padded by `amounts`.
inline Layout interior_layout(const Dims& dims, const Dims& amounts) {
  Layout layout{0, row_major_strides(padded_dims(dims, amounts))};
  for (std::size_t axis = 0; axis < dims.size(); ++axis) layout.offset += amounts[2 * axis] * layout.strides[axis];
  return layout;
}

/// Copies an array into the middle of a larger one and fills the border, writing each element once.
class PadCopy {
 public:
  /// With `mirror_skip`, the border reflects the array, leaving out that many elements at the edge.
  PadCopy(DType dtype, const Dims& dims, const Dims& amounts, std::optional<Index> mirror_skip = std::nullopt)
      : interior_(dtype, dims, {0, row_major_strides(dims)}, interior_layout(dims, amounts)) {
    // The array is padded one axis at a time. `done` is the size of the block that has been written so far.
    Dims done = dims;
    Layout block = interior_layout(dims, amounts);
    for (int axis = static_cast<int>(dims.size()) - 1; axis >= 0; --axis) {
      const Index stride = block.strides[axis];
      const Index before = amounts[2 * static_cast<std::size_t>(axis)];
      const Index after = amounts[2 * static_cast<std::size_t>(axis) + 1];
      const auto add_border = [&](Index width, Index first, Index first_mirrored) {
        if (width == 0) return;
        const Layout from = mirror_skip
                                ? Layout{block.offset + first_mirrored * stride, with_dim(block.strides, axis, -stride)}
                                : Layout{0, Dims(dims.size())};
        borders_.emplace_back(dtype, with_dim(done, axis, width), from,
                              Layout{block.offset + first * stride, block.strides});
      };
      add_border(before, -before, before - 1 + mirror_skip.value_or(0));
      add_border(after, dims[axis], dims[axis] - 1 - mirror_skip.value_or(0));
      block.offset -= before * stride;
      done[axis] += before + after;
    }
  }

  /// `border` points to the value to fill the border with. For mirror padding, pass `to` again.
  void operator()(const void* from, void* to, const void* border, StopCheck stop) const {
    interior_(from, to, stop);
    for (const StridedCopy& copy : borders_) copy(border, to, stop);
  }

 private:
  StridedCopy interior_;
  std::vector<StridedCopy> borders_;
};

}  // namespace runnel::detail
