// How the sums of a product in a narrow type become its results.
#pragma once

#include <runnel/core/tensor.hpp>
#include <runnel/kernels/launch.hpp>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <functional>
#include <vector>

namespace runnel::detail {

struct Tile;

/// The loops on bytes compute as if all were int8. A uint8 is the int8 that is 128 less, with its highest bit flipped.
constexpr std::uint8_t sign_flip(DType dtype) { return dtype == DType::uint8 ? 0x80 : 0; }

/// The nearest whole number, with ties to even, for sizes under 2^22. The sum has no bits left for a fraction. Unlike
/// `std::nearbyint`, this is not a call on old processors.
inline float round_if_small(float value) {
  constexpr float whole = 0x1.8p23F;
  return value + whole - whole;
}

inline double round_if_small(double value) {
  constexpr double whole = 0x1.8p52;
  return value + whole - whole;
}

/// Turns real numbers, counted in steps of the result's scale, into int8, uint8 or int16. For uint8, its numbers are
/// those of int8.
struct IntegerRounding {
  std::int32_t zero_point = 0;
  std::int32_t low = -128;
  std::int32_t high = 127;
  std::uint8_t flip = 0;

  /// From the numbers of `dtype` itself.
  static IntegerRounding of(DType dtype, Index zero_point, Index low, Index high) {
    const auto as_int8 = [&](Index value) { return static_cast<std::int32_t>(value - sign_flip(dtype)); };
    return {as_int8(zero_point), as_int8(low), as_int8(high), sign_flip(dtype)};
  }

  /// Ties go to the even step, and NaN to `low`.
  std::uint8_t operator()(float steps) const {
    const float clamped =
        std::min(std::max(static_cast<float>(low - zero_point), steps), static_cast<float>(high - zero_point));
    return static_cast<std::uint8_t>(static_cast<std::int32_t>(round_if_small(clamped)) + zero_point) ^ flip;
  }

  /// The same for any of the three types, in a form that the compiler can vectorise. Adding `whole` leaves the nearest
  /// integer in the lowest bits, and the bits of a sum that is too large or too small lie beyond the bounds.
  template <class T>
  T to(float steps) const {
    constexpr float whole = 0x1.8p23F;
    const std::int32_t origin = std::bit_cast<std::int32_t>(whole) - zero_point;
    return static_cast<T>(std::min(std::max(std::bit_cast<std::int32_t>(steps + whole), origin + low), origin + high) -
                          origin + flip);
  }
};

/// Of activations that are quantised as they come: `real = scale * (byte - zero_point)`.
struct RunScale {
  float scale;
  float zero_point;

  /// The 256 steps span the range, which includes 0. A run that is not finite makes all its products NaN.
  static RunScale spanning(float least, float most, bool is_finite) {
    if (!is_finite) return {std::numeric_limits<float>::quiet_NaN(), 0};
    const float scale = most / 255 - least / 255;
    if (scale < std::numeric_limits<float>::min()) return {0, 0};
    return {scale, std::round(-128 - least / scale)};
  }

  float steps_per_unit() const { return scale > 0 ? 1 / scale : 0; }
  IntegerRounding rounding() const { return {static_cast<std::int32_t>(zero_point)}; }
};

/// The float32 sums of some rows of a tile by one of its panels, which may be overwritten.
struct FloatSums {
  float* values;
  Index pitch;  // from row to row; at most `max_panel_columns`
  Index rows;
  Index columns;
  Index column;    // from the tile's first
  Index position;  // of the first result, from the tile's first
};

/// What a microkernel on narrow types needs beside its operands. The vectors go on for a panel past their last column.
struct Rescaling {
  Index columns = 0;
  /// The sum of each column of each matrix of weights, less their zero point. It is in `changing_sums` unless they are
  /// constant.
  Tensor column_sums{};
  Scratch<std::int32_t> changing_sums{};
  /// One for each column, and then for those of the next matrix if `matrix_step` is not 0.
  std::vector<float> scales{};
  std::vector<std::int32_t> bias{};
  std::vector<double> wide_bias{};  // in its place for int16, whose sums need more than 32 bits
  Index matrix_step = 0;

  // For a result of integers.
  std::uint8_t input_flip = 0;
  std::int32_t input_zero_point = 0;  // of the input as int8
  std::int32_t weight_zero_point = 0;
  IntegerRounding rounding{};

  // For a result of float32, whose left operand is float32 too. `quantize` writes that to `bytes`, with a scale for
  // each `run` of elements. Each row of the product lies within one run.
  std::function<const void*(const Call&, const void* left)> quantize{};
  Scratch<std::int8_t> bytes{};
  Scratch<RunScale> run_scales{};
  Index run = 1;

  /// For bfloat16, if the result or the residual is stored so. It takes the place of the tile's epilogue, and stores.
  std::function<void(const Tile&, const FloatSums&)> finish{};

  const std::int32_t* sums_from(const Call& call, Index matrix, Index column) const {
    return (column_sums ? static_cast<const std::int32_t*>(column_sums.data()) : call[changing_sums]) +
           matrix * columns + column;
  }

  const RunScale& scale_of_row(const Call& call, const void* row) const {
    return call[run_scales][(static_cast<const std::int8_t*>(row) - call[bytes]) / run];
  }
};

}  // namespace runnel::detail
