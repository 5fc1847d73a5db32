#pragma once

#include <cstdint>
#include <string_view>

namespace runnel {

/// The type in which a float32 model's products and convolutions take their operands. docs/precision.md says what each
/// gains and costs.
enum class Precision : std::uint8_t { float32, bfloat16, int8 };

constexpr std::string_view to_string(Precision precision) {
  if (precision == Precision::float32) return "float32";
  return precision == Precision::bfloat16 ? "bfloat16" : "int8";
}

}  // namespace runnel
