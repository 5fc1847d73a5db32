#pragma once

#include <runnel/core/shape.hpp>

#include <algorithm>
#include <cmath>
#include <string_view>

namespace runnel::detail {

/// `(integer + before) * scale + after`.
struct Dequantization {
  float before = 0;
  float scale = 0;
  float after = 0;

  /// That of the op Dequantize, for integers from `lowest` to `highest`.
  static Dequantization of(std::string_view mode, bool is_narrow, Index lowest, Index highest, float min, float max) {
    const auto first = static_cast<float>(lowest);
    const auto last = static_cast<float>(highest);
    if (mode == "MIN_COMBINED") return {-first, (max - min) / (last - first), min};
    if (mode == "SCALED")
      return {.scale = lowest == 0 ? max / last : std::max(min / (is_narrow ? first + 1 : first), max / last)};
    const auto step = static_cast<float>((max - min) / static_cast<double>(highest - lowest));
    return {.scale = step, .after = (max == min ? min : std::round(min / step) * step) - first * step};
  }
};

}  // namespace runnel::detail
