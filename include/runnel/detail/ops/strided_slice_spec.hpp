#pragma once

#include <runnel/detail/core/buffer.hpp>
#include <runnel/ops/inference.hpp>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

namespace runnel::detail {

/// Python's `x[1:, ..., None, -1]`, from StridedSlice's lists and masks to a range for each axis of the input.
struct StridedSliceSpec {
  struct Axis {
    Index count = unknown_dim;
    Index first = 0;
    Index step = 1;
    bool is_known = false;
    std::optional<int> index_at{};  // for a single index that only a run gives, its position in `begin`
    bool is_single_index = false;
  };

  std::vector<Axis> axes;
  Dims output;

  StridedSliceSpec(const NodeView& op, const PartialShape& input, const Elements& begin, const Elements& end,
                   const Elements& strides) {
    const Mask open_begin(op, "begin_mask");
    const Mask open_end(op, "end_mask");
    const Mask ellipsis(op, "ellipsis_mask");
    const Mask new_axis(op, "new_axis_mask");
    const Mask shrink(op, "shrink_axis_mask");
    require(std::popcount(ellipsis.bits) <= 1, "a slice can have only one ellipsis");
    Index unnamed = input.rank();
    for (std::size_t i = 0; i < begin.size(); ++i) unnamed -= ellipsis[i] || new_axis[i] ? 0 : 1;
    require(unnamed >= 0, "the slice has too many indices for a tensor of shape {}", input);

    for (std::size_t i = 0; i < begin.size(); ++i) {
      if (ellipsis[i]) {
        take_whole(input, std::exchange(unnamed, 0));
      } else if (new_axis[i]) {
        output.push_back(1);
      } else {
        require(strides[i] != 0, "a stride cannot be 0");
        const Index dim = input.dims()[axes.size()];
        if (shrink[i]) {
          require(strides[i].value_or(1) > 0, "a single index cannot have a negative stride");
          axes.push_back(single(dim, begin[i]));
          axes.back().is_single_index = true;
          if (!begin[i] && strides[i]) axes.back().index_at = static_cast<int>(i);
        } else {
          axes.push_back(range(dim, {begin[i], open_begin[i]}, {end[i], open_end[i]}, strides[i]));
          output.push_back(axes.back().count);
        }
      }
    }
    take_whole(input, unnamed);
  }

 private:
  struct Mask {
    std::uint64_t bits;

    Mask(const NodeView& op, std::string_view name) : bits(op.attribute<Index>(name)) {}
    bool operator[](std::size_t i) const { return i < 64 && ((bits >> i) & 1U) != 0; }
  };

  struct Bound {
    std::optional<Index> index;
    bool is_open;
  };

  void take_whole(const PartialShape& input, Index count) {
    for (; count > 0; --count) {
      output.push_back(input.dims()[axes.size()]);
      axes.push_back({output.back(), 0, 1, runnel::is_known(output.back())});
    }
  }

  static Axis single(Index dim, std::optional<Index> index) {
    if (!index || !runnel::is_known(dim)) return {1};
    require(*index >= -dim && *index < dim, "the index {} is outside a dimension of {}", *index, dim);
    return {1, *index < 0 ? *index + dim : *index, 1, true};
  }

  static Axis range(Index dim, Bound begin, Bound end, std::optional<Index> stride) {
    if (!runnel::is_known(dim)) return {begin.is_open && end.is_open && stride == 1 ? dim : unknown_dim};
    if (!stride || !(begin.is_open || begin.index) || !(end.is_open || end.index)) return {};
    const Index step = std::max(*stride, -std::numeric_limits<Index>::max());
    const Index low = step > 0 ? 0 : -1;
    const Index high = low + dim;
    const auto resolve = [&](Bound bound, Index if_open) {
      const Index index = bound.index.value_or(0);
      return bound.is_open ? if_open : std::clamp(index < 0 ? index + dim : index, low, high);
    };
    const Index first = resolve(begin, step > 0 ? low : high);
    const Index last = resolve(end, step > 0 ? high : low);
    const Index count = std::max<Index>(step > 0 ? ceil_div(last - first, step) : ceil_div(first - last, -step), 0);
    return {count, first, count > 1 ? step : 1, true};
  }
};

}  // namespace runnel::detail
