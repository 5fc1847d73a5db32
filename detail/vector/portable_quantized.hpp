// The portable twins of the loops in <runnel/detail/kernels/quantized_loops.hpp>. They say what those compute, and run
// on processors that have nothing better.
#pragma once

#include <runnel/detail/kernels/portable_microkernel.hpp>
#include <runnel/detail/kernels/quantized_loops.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>

namespace runnel::detail {

inline std::int32_t as_int8(std::uint8_t byte, std::uint8_t flip) { return static_cast<std::int8_t>(byte ^ flip); }

inline constexpr Index portable_int8_columns = 16;

template <class Types>
void portable_int8_tile_loop(const Tile& tile) {
  constexpr Index width = portable_int8_columns;
  const Rescaling& rescaling = *tile.rescaling;
  const auto* const row = static_cast<const std::uint8_t*>(tile.rows[0]);
  const auto* weights = static_cast<const std::int8_t*>(tile.weights);
  for (Index column = 0; column < tile.panels * width; column += width) {
    std::array<std::int32_t, width> sums{};
    for (const auto [offset, length] : tile.segments) {
      for (Index k = offset; k < offset + length; ++k, weights += width) {
        const std::int32_t x = as_int8(row[k], rescaling.input_flip) - rescaling.input_zero_point;
        for (Index i = 0; i < width; ++i) sums[i] = plus(sums[i], x * (weights[i] - rescaling.weight_zero_point));
      }
    }
    const Index first = tile.matrix * rescaling.matrix_step + tile.column + column;
    if constexpr (std::same_as<Types, ByteProductTypes>) {
      std::ranges::copy(sums, static_cast<std::int32_t*>(tile.output) + column);
    } else if constexpr (std::same_as<Types, RequantizingTypes>) {
      const float* const scales = &rescaling.scales[first];
      for (Index i = 0; i < width; ++i) {
        static_cast<std::uint8_t*>(tile.output)[column + i] =
            rescaling.rounding(static_cast<float>(plus(sums[i], rescaling.bias[first + i])) * scales[i]);
      }
    } else {
      const auto [scale, zero_point] = rescaling.scale_of_row(*tile.call, row);
      const std::int32_t* const column_sums = rescaling.sums_from(*tile.call, tile.matrix, tile.column + column);
      const std::span results(static_cast<float*>(tile.output) + column, width);
      for (Index i = 0; i < width; ++i) {
        const std::int32_t exact = minus(sums[i], times(static_cast<std::int32_t>(zero_point), column_sums[i]));
        results[i] = static_cast<float>(exact) * rescaling.scales[first + i] * scale;
      }
      apply_scalar_epilogue(tile.epilogue, column, results);
    }
  }
}

/// It clamps first, since a product that is added to at once might be fused with that, and so round otherwise than in
/// the vector loops.
inline std::int16_t portable_int16_result(double sum, float scale, const IntegerRounding& rounding) {
  constexpr float beyond_any_bound = 0x1p17F;
  return rounding.to<std::int16_t>(std::clamp(static_cast<float>(sum) * scale, -beyond_any_bound, beyond_any_bound));
}

template <>
inline void portable_int8_tile_loop<Int16Types>(const Tile& tile) {
  constexpr Index width = portable_int8_columns;
  const Rescaling& rescaling = *tile.rescaling;
  const auto* const row = static_cast<const std::int16_t*>(tile.rows[0]);
  const auto* weights = static_cast<const std::int8_t*>(tile.weights);
  for (Index column = 0; column < tile.panels * width; column += width) {
    std::array<std::int64_t, width> sums{};
    for (const auto [offset, length] : tile.segments) {
      for (Index k = offset; k < offset + length; ++k, weights += width) {
        for (Index i = 0; i < width; ++i) sums[i] += std::int32_t{row[k] * weights[i]};
      }
    }
    const Index first = tile.matrix * rescaling.matrix_step + tile.column + column;
    for (Index i = 0; i < width; ++i) {
      const double sum = static_cast<double>(sums[i]) + rescaling.wide_bias[first + i];
      static_cast<std::int16_t*>(tile.output)[column + i] =
          portable_int16_result(sum, rescaling.scales[first + i], rescaling.rounding);
    }
  }
}

template <class Types>
constexpr Microkernel portable_int8_microkernel() {
  Microkernel kernel = Microkernel::of<Types, TileShape{.lanes = portable_int8_columns}>();
  kernel.loops[0][0] = &portable_int8_tile_loop<Types>;
  kernel.multiply_add_cost = 16;
  kernel.takes_whole_depth = true;
  return kernel;
}

template <class Input>
void portable_bfloat16_tile_loop(const Tile& tile) {
  constexpr Index width = portable_int8_columns;
  const auto* const row = static_cast<const Input*>(tile.rows[0]);
  const auto* weights = static_cast<const BFloat16*>(tile.weights);
  for (Index column = 0; column < tile.panels * width; column += width) {
    std::array<float, width> sums{};
    for (const auto [offset, length] : tile.segments) {
      for (Index k = offset; k < offset + length; ++k, weights += width) {
        for (Index i = 0; i < width; ++i)
          sums[i] += static_cast<float>(BFloat16(row[k])) * static_cast<float>(weights[i]);
      }
    }
    if (tile.rescaling != nullptr) {
      tile.rescaling->finish(tile, {sums.data(), width, 1, width - tile.spare_lanes, column, column});
    } else {
      apply_scalar_epilogue(tile.epilogue, column, sums);
      std::ranges::copy(sums, static_cast<float*>(tile.output) + column);
    }
  }
}

/// No processor gets this one, since widening the weights is faster.
inline Microkernel portable_bfloat16_microkernel(DType input) {
  Microkernel kernel = Microkernel::of<GemmTypes<float, BFloat16>, TileShape{.lanes = portable_int8_columns}>();
  kernel.types.input = input;
  kernel.loops[0][0] =
      input == DType::float32 ? &portable_bfloat16_tile_loop<float> : &portable_bfloat16_tile_loop<BFloat16>;
  kernel.takes_whole_depth = true;
  return kernel;
}

/// Adds what one tap gives to the sums of some channels, from `first` on, of one output.
inline void add_depthwise_tap(const ByteDepthwiseLines& block, ByteDepthwiseLines::Tap tap, Index pixel, Index first,
                              const std::int8_t* weights, std::span<std::int32_t> sums) {
  constexpr Index group = ByteDepthwiseLines::lines_in_a_group;
  const Index x = block.x.origin(pixel) + tap.column;
  for (Index i = 0; i < group; ++i) {
    const std::uint8_t* const line = x >= 0 && x < block.x.input ? block.lines[tap.group * group + i] : nullptr;
    for (Index c = 0; c < std::ssize(sums); ++c) {
      const std::uint8_t byte = line != nullptr ? line[x * block.channels + first + c] : block.padding;
      sums[c] = plus(sums[c], as_int8(byte, block.input_flip) * weights[(first + c) * group + i]);
    }
  }
}

inline void portable_byte_depthwise_loop(const ByteDepthwiseLines& block) {
  const Index tap_size = ByteDepthwiseLines::padded(block.channels) * ByteDepthwiseLines::lines_in_a_group;
  std::array<std::int32_t, max_panel_columns> room;
  for (Index pixel = 0; pixel < block.output_lines * block.x.output; ++pixel) {
    for (Index first = 0; first < block.channels; first += std::ssize(room)) {
      const std::span sums = std::span(room).first(std::min(block.channels - first, std::ssize(room)));
      std::copy_n(block.starts + first, sums.size(), sums.begin());
      const std::int8_t* weights = block.weights + pixel / block.x.output * std::ssize(block.taps) * tap_size;
      for (const ByteDepthwiseLines::Tap tap : block.taps) {
        add_depthwise_tap(block, tap, pixel % block.x.output, first, weights, sums);
        weights += tap_size;
      }
      for (Index c = 0; c < std::ssize(sums); ++c) {
        block.output[pixel * block.channels + first + c] =
            block.rounding(static_cast<float>(sums[c]) * block.scales[first + c]);
      }
    }
  }
}

/// From this channel on.
inline void portable_int16_depthwise(const Int16DepthwisePixel& pixel, Index first) {
  const Rescaling& rescaling = *pixel.rescaling;
  for (Index c = first; c < pixel.channels; ++c) {
    const Index source = c / pixel.multiplier;
    std::int32_t sum = 0;
    for (const auto& [inputs, weights] : pixel.taps) sum += inputs[source] * weights[c];
    pixel.output[c] = portable_int16_result(rescaling.wide_bias[c] + sum, rescaling.scales[c], rescaling.rounding);
  }
}

inline void portable_int16_depthwise_loop(const Int16DepthwisePixel& pixel) { portable_int16_depthwise(pixel, 0); }

inline void portable_byte_binary_loop(const QuantizedArithmetic& shared, const BinaryBlock& block) {
  const auto [function, scales, zero_points, rounding] = shared;
  for (Index row = 0; row < block.rows; ++row) {
    const auto* const x = static_cast<const std::uint8_t*>(block.x) + row * block.x_row_stride;
    const auto* const y = static_cast<const std::uint8_t*>(block.y) + row * block.y_row_stride;
    auto* const z = static_cast<std::uint8_t*>(block.z) + row * block.columns;
    for (Index i = 0; i < block.columns; ++i) {
      const auto a = static_cast<float>(as_int8(x[block.x_moves ? i : 0], rounding.flip));
      const auto b = static_cast<float>(as_int8(y[block.y_moves ? i : 0], rounding.flip));
      z[i] = rounding(
          apply_quantized_function(function, (a - zero_points[0]) * scales[0], (b - zero_points[1]) * scales[1]));
    }
  }
}

inline void portable_quantizing_loop(const float* from, std::uint8_t* to, Index count, float scale,
                                     const IntegerRounding& rounding) {
  std::transform(from, from + count, to, [scale, rounding](float value) { return rounding(value * scale); });
}

inline RunScale portable_spanning_loop(const float* values, Index count) {
  float least = 0;
  float most = 0;
  bool is_finite = true;
  for (const float value : std::span(values, count)) {
    least = std::min(least, value);
    most = std::max(most, value);
    is_finite = is_finite && std::isfinite(value);
  }
  return RunScale::spanning(least, most, is_finite);
}

inline void portable_look_up_loop(const std::uint8_t* table, const std::uint8_t* from, std::uint8_t* to, Index count) {
  std::transform(from, from + count, to, [table](std::uint8_t byte) { return table[byte]; });
}

}  // namespace runnel::detail
