// The loops on quantised bytes and on bfloat16 that are compiled for each instruction set. A lookup takes the features
// that it may use, and gives a portable twin if they are too few. Only `bfloat16_microkernel` gives nothing then.
#pragma once

#include <runnel/detail/devices/cpu_features.hpp>
#include <runnel/detail/kernels/microkernel.hpp>
#include <runnel/detail/kernels/rescaling.hpp>
#include <runnel/detail/ops/window.hpp>

#include <array>
#include <cstdint>
#include <optional>
#include <span>

namespace runnel::detail {

/// Bytes of either kind times int8 weights. `Tile::rescaling` says which kind, and how to round the result to it.
using RequantizingTypes = GemmTypes<std::int8_t, std::int8_t, std::int32_t, std::int8_t>;
/// Activations that have just been quantised, times int8 weights with no zero point.
using DynamicInt8Types = GemmTypes<std::int8_t, std::int8_t, std::int32_t, float>;
/// Bytes of either kind times int8 weights, as their exact sums.
using ByteProductTypes = GemmTypes<std::int8_t, std::int8_t, std::int32_t>;
/// The layers of a 16x8 model, which have no zero points.
using Int16Types = GemmTypes<std::int16_t, std::int8_t, std::int64_t, std::int16_t>;

/// For any of those four, whose weights are int8.
template <class Types>
Microkernel int8_microkernel(CpuFeatures usable);

/// It multiplies rows by bfloat16 weights with a dot-product instruction. The `input` is bfloat16, or float32 that it
/// rounds.
std::optional<Microkernel> bfloat16_microkernel(CpuFeatures usable, DType input = DType::float32);

/// One or two lines of the output of a depthwise convolution on bytes. Four lines of the input are interleaved into
/// words, so that one dot product takes a column of up to four taps.
struct ByteDepthwiseLines {
  static constexpr Index lines_in_a_group = 4;

  /// Which word the weights of a tap multiply.
  struct Tap {
    Index group;
    Index column;  // from the window's first, with the dilation
  };

  std::span<const std::uint8_t* const> lines;  // whole groups; null is padding
  WindowAxis x;
  Index channels;
  std::span<const Tap> taps;
  const std::int8_t* weights;  // [output line][tap][padded channel][line of the group]
  const std::int32_t* starts;  // of the sums
  const float* scales;
  std::uint8_t input_flip;
  std::uint8_t padding;  // the input's zero point
  IntegerRounding rounding;
  std::uint8_t* output;
  Index output_lines;

  static Index padded(Index channels) { return round_up<Index>(channels, max_panel_columns); }
};

struct ByteDepthwiseLoop {
  void (*run)(const ByteDepthwiseLines&);
  /// What it adds to each input, taken as int8. `starts` must make up for that.
  std::int32_t input_offset = 0;
};

/// For so many groups of lines.
ByteDepthwiseLoop byte_depthwise_loop(CpuFeatures usable, Index groups, const WindowAxis& x);

/// One pixel of the output of a depthwise convolution on int16.
struct Int16DepthwisePixel {
  /// The pixel under a tap of the window, and the tap's weights.
  struct Tap {
    const std::int16_t* pixel;
    const std::int8_t* weights;
  };

  std::span<const Tap> taps;
  Index channels;    // of the output
  Index multiplier;  // so many of those come from each channel of the input
  const Rescaling* rescaling;
  std::int16_t* output;
};

using Int16DepthwiseLoop = void (*)(const Int16DepthwisePixel&);
Int16DepthwiseLoop int16_depthwise_loop(CpuFeatures usable);

enum class QuantizedFunction : std::uint8_t { add, multiply, squared_difference, prelu };

inline float apply_quantized_function(QuantizedFunction function, float x, float y) {
  switch (function) {
    case QuantizedFunction::add: return x + y;
    case QuantizedFunction::multiply: return x * y;
    case QuantizedFunction::squared_difference: return (x - y) * (x - y);
    default: return x < 0 ? x * y : x;
  }
}

/// A function of two quantised operands. Each stands for `(integer - zero_point) * scale`, with a byte taken as int8.
struct QuantizedArithmetic {
  QuantizedFunction function;
  std::array<float, 2> scales;
  std::array<float, 2> zero_points;
  IntegerRounding rounding;  // whose `flip` is that of the operands too
};

using QuantizedBinaryLoop = void (*)(const QuantizedArithmetic&, const BinaryBlock&);
QuantizedBinaryLoop byte_binary_loop(CpuFeatures usable);

/// `to = rounding(from * scale)`.
using QuantizingLoop = void (*)(const float* from, std::uint8_t* to, Index count, float scale, const IntegerRounding&);
QuantizingLoop quantizing_loop(CpuFeatures usable);

using SpanningLoop = RunScale (*)(const float* values, Index count);
SpanningLoop spanning_loop(CpuFeatures usable);

/// `to = table[from]`, with a table of 256.
using LookUpLoop = void (*)(const std::uint8_t* table, const std::uint8_t* from, std::uint8_t* to, Index count);
LookUpLoop look_up_loop(CpuFeatures usable);

}  // namespace runnel::detail
