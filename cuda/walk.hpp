#pragma once

#include <runnel/detail/core/loop_nest.hpp>

#include <array>
#include <cstddef>
#include <optional>

namespace runnel::detail::nvidia {

/// A `LoopNest` that fits among a kernel's arguments. It finds an element in each array from the element's number.
template <std::size_t arrays>
class Walk {
 public:
  using Offsets = typename LoopNest<arrays>::Offsets;

  /// Nothing if too many axes are left after merging.
  static std::optional<Walk> of(const LoopNest<arrays>& nest) {
    if (nest.outer.size() + 2 > max_axes) return std::nullopt;
    Walk walk;
    walk.axes_[0] = nest.columns;
    if (nest.rows.size != 1) walk.axes_[++walk.outermost_] = nest.rows;
    for (auto axis = nest.outer.rbegin(); axis != nest.outer.rend(); ++axis) walk.axes_[++walk.outermost_] = *axis;
    return walk;
  }

  /// A walk over a result, and over operands that are broadcast to it.
  static std::optional<Walk> broadcasting(const Dims& result, std::array<Dims, arrays> operands) {
    for (Dims& operand : operands) operand = broadcast_strides(operand, result.size());
    return of({result, operands});
  }

  constexpr Offsets operator()(Index element) const {
    Offsets offsets{};
    for (int axis = 0;; ++axis) {
      const Index rest = axis == outermost_ ? 0 : element / axes_[axis].size;
      const Index steps = element - rest * axes_[axis].size;
      for (std::size_t array = 0; array < arrays; ++array) offsets[array] += steps * axes_[axis].strides[array];
      if (rest == 0) return offsets;
      element = rest;
    }
  }

 private:
  static constexpr std::size_t max_axes = 12;

  std::array<typename LoopNest<arrays>::Axis, max_axes> axes_{};  // innermost first
  int outermost_ = 0;
};

}  // namespace runnel::detail::nvidia
