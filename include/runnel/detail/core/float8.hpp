#pragma once

#include <runnel/core/dtype.hpp>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <limits>

namespace runnel::detail {

/// The bits of a float8 as a number. It rounds to nearest, ties to even. What is too large becomes an infinity in
/// float8_e5m2, and NaN in float8_e4m3fn, which has no infinities.
template <DType dtype>
  requires(dtypes::float8s.contains(dtype))
struct Float8 {
  static constexpr bool has_infinity = dtype == DType::float8_e5m2;
  static constexpr unsigned fraction_bits = has_infinity ? 2 : 3;

  std::uint8_t bits;

  constexpr explicit Float8(double value) : bits(0) {
    const auto word = std::bit_cast<std::uint64_t>(value);
    const std::uint64_t magnitude = word << 1U >> 1U;
    std::uint64_t rounded = 0;
    if (magnitude > std::bit_cast<std::uint64_t>(std::numeric_limits<double>::infinity())) {
      rounded = has_infinity ? 0x7e : 0x7f;
    } else if (std::bit_cast<double>(magnitude) < least_normal) {
      // The spacing of doubles near `shifter` is that of subnormal float8s, so the addition does the rounding.
      constexpr double shifter = least_subnormal * 0x1p52;
      rounded = std::bit_cast<std::uint64_t>(std::bit_cast<double>(magnitude) + shifter) -
                std::bit_cast<std::uint64_t>(shifter);
    } else {
      constexpr std::uint64_t under_half = (std::uint64_t{1} << (dropped_bits - 1)) - 1;
      rounded =
          std::min((magnitude - rebias + under_half + ((magnitude >> dropped_bits) & 1U)) >> dropped_bits, too_large);
    }
    bits = static_cast<std::uint8_t>((word >> 63U << 7U) | rounded);
  }

  constexpr explicit operator float() const {
    const std::uint64_t magnitude = bits & 0x7fU;
    auto size = static_cast<float>(magnitude >> fraction_bits == 0
                                       ? static_cast<double>(magnitude) * least_subnormal
                                       : std::bit_cast<double>((magnitude << dropped_bits) + rebias));
    if (magnitude >= too_large) size = std::numeric_limits<float>::quiet_NaN();
    if (magnitude == too_large && has_infinity) size = std::numeric_limits<float>::infinity();
    return (bits & 0x80U) != 0 ? -size : size;
  }

 private:
  static constexpr unsigned bias = has_infinity ? 15 : 7;
  static constexpr unsigned dropped_bits = 52 - fraction_bits;
  static constexpr std::uint64_t rebias = std::uint64_t{1023 - bias} << 52U;
  static constexpr std::uint64_t too_large = has_infinity ? 0x7c : 0x7f;
  static constexpr double least_normal = 1.0 / (1U << (bias - 1));
  static constexpr double least_subnormal = least_normal / (1U << fraction_bits);
};

/// Like `dispatch`, for the floats of all widths.
template <class Result, class Visitor>
Result dispatch_any_float(DType dtype, const Visitor& visitor) {
  if (dtype == DType::float8_e5m2) return visitor.template operator()<Float8<DType::float8_e5m2>>();
  if (dtype == DType::float8_e4m3fn) return visitor.template operator()<Float8<DType::float8_e4m3fn>>();
  return dispatch<dtypes::floats, Result>(dtype, visitor);
}

}  // namespace runnel::detail
