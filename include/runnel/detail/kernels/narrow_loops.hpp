#pragma once

// The vector loops for numbers that are stored narrower than the float32 in which kernels compute.

#include <runnel/detail/core/stored_weights.hpp>
#include <runnel/detail/kernels/microkernel.hpp>

#include <optional>

namespace runnel::detail {

/// From float16, bfloat16, int8 or uint8 to float32.
PrecisionLoop vector_widening(DType from, InstructionSet instructions);
/// From float32 to float16 or bfloat16.
PrecisionLoop vector_narrowing(DType to, InstructionSet instructions);

/// `Tile::dequantization` has the `before`, then the `scale`, then the `after` of so many columns, and then those of
/// the next.
inline constexpr Index dequantization_columns = 16;

/// The microkernel that multiplies float32 by int8 or uint8 weights, which it dequantises as it loads them. Without
/// `has_offsets` it only scales them. The instruction sets of old processors have none.
std::optional<Microkernel> dequantizing_microkernel(DType weight, bool has_offsets, InstructionSet instructions);

}  // namespace runnel::detail
