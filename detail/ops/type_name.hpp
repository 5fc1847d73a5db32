#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <string_view>

namespace runnel::detail {

/// The name in `runnel::ops` of one of Runnel's ops. A leading underscore is dropped, so where two ops differ only by
/// that, the type of the other ends in V1.
inline std::string type_name_of(std::string_view op) {
  constexpr std::array<std::string_view, 5> taken{"QuantizedAvgPool", "QuantizedConv2D", "QuantizedMatMul",
                                                  "QuantizedResizeBilinear", "Requantize"};
  if (op.starts_with('_')) return std::string(op.substr(1));
  return std::string(op) + (std::ranges::count(taken, op) > 0 ? "V1" : "");
}

}  // namespace runnel::detail
