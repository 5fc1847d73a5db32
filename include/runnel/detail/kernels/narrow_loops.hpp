#pragma once

// The vector loops for numbers that are stored narrower than the float32 in which kernels compute.

#include <runnel/detail/core/stored_weights.hpp>
#include <runnel/detail/kernels/microkernel.hpp>
#include <runnel/detail/kernels/vector_loops.hpp>

#include <cstdint>
#include <optional>

namespace runnel::detail {

/// From float16, bfloat16, int8 or uint8 to float32.
inline UnaryLoop vector_widening(DType from, InstructionSet instructions) {
  return dispatch < dtypes::halves | DTypeSet{DType::int8, DType::uint8},
         UnaryLoop > (from, [&]<class T>() { return vector_cast<float, T>(instructions); });
}

/// From int8 or uint8.
DequantizingLoop vector_dequantizing(DType from, InstructionSet instructions);

/// `Tile::dequantization` has three numbers for each column: the first of so many columns, then their second, then
/// their third, and then those of the next columns.
inline constexpr Index dequantization_columns = 16;

/// How a microkernel turns bytes into float32 weights as it loads them.
enum class Dequantizing : std::uint8_t {
  /// A column's numbers are `before`, `scale` and `after`.
  in_full,
  /// For a whole zero point, which leaves the multipliers to the product itself. The byte is XORed into the lowest bits
  /// of the first number, and the second is subtracted. That gives the weight but for a factor of the third, which is
  /// under 2 and is applied to the sum.
  by_exponent,
};

/// The microkernel that multiplies float32 by int8 or uint8 weights. The instruction sets of old processors have none.
std::optional<Microkernel> dequantizing_microkernel(DType weight, Dequantizing method, InstructionSet instructions);

}  // namespace runnel::detail
