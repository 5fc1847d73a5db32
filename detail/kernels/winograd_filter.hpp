#pragma once

#include "panel_layout.hpp"

#include <runnel/detail/core/packing.hpp>

namespace runnel::detail {

inline constexpr Index winograd_taps = 3;

inline Index winograd_points(Index side) { return (side + 2) * (side + 2); }

/// A 3 x 3 filter as a matrix of this layout for each point of a tile of this side.
Packing pack_winograd_filter(const float* filter, const PanelLayout<float>& layout, Index side);

}  // namespace runnel::detail
