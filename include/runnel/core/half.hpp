#pragma once

#include <bit>
#include <cstdint>

namespace runnel {

/// An IEEE binary16 number. It only stores: convert to `float` to compute. Rounds to nearest, ties to even.
struct Half {
  std::uint16_t bits;

  Half() = default;

  constexpr explicit Half(float value) : bits(0) {
    const auto word = std::bit_cast<std::uint32_t>(value);
    const std::uint32_t magnitude = word & 0x7fffffffU;
    std::uint32_t rounded = 0;
    if (magnitude >= 0x47800000U) {  // 65536 or more
      rounded = magnitude > 0x7f800000U ? 0x7e00U : 0x7c00U;
    } else if (magnitude < 0x38800000U) {
      // The spacing of floats near 0.5 is that of subnormal halves, so the addition does the rounding.
      rounded = std::bit_cast<std::uint32_t>(std::bit_cast<float>(magnitude) + 0.5F) - 0x3f000000U;
    } else {
      rounded = (magnitude - 0x38000000U + 0xfffU + ((magnitude >> 13U) & 1U)) >> 13U;
    }
    bits = static_cast<std::uint16_t>(((word >> 16U) & 0x8000U) | rounded);
  }

  constexpr explicit operator float() const {
    const std::uint32_t magnitude = bits & 0x7fffU;
    const std::uint32_t rebias = magnitude >= 0x7c00U ? 0x70000000U : 0x38000000U;
    const float size = magnitude < 0x400U ? static_cast<float>(magnitude) * 0x1p-24F
                                          : std::bit_cast<float>((magnitude << 13U) + rebias);
    return (bits & 0x8000U) != 0 ? -size : size;
  }
};

/// The upper half of a `float`. It only stores: convert to `float` to compute. Rounds to nearest, ties to even.
struct BFloat16 {
  std::uint16_t bits;

  BFloat16() = default;

  constexpr explicit BFloat16(float value) : bits(0) {
    const auto word = std::bit_cast<std::uint32_t>(value);
    const bool is_nan = (word & 0x7fffffffU) > 0x7f800000U;
    bits = static_cast<std::uint16_t>((is_nan ? word | 0x400000U : word + 0x7fffU + ((word >> 16U) & 1U)) >> 16U);
  }

  constexpr explicit operator float() const { return std::bit_cast<float>(std::uint32_t{bits} << 16U); }
};

}  // namespace runnel
