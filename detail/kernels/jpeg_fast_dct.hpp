#pragma once

// The inverse cosine transform of Arai, Agui and Nakajima, with the roundings of libjpeg's "fast integer" method. That
// is TensorFlow's default, and its pixels are about one level from those of an accurate transform.

#include "jpeg_segments.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numbers>
#include <string>
#include <string_view>

namespace runnel::detail::jpeg {

/// The transform wants each coefficient multiplied by its factor here, in units of 2^-14. The order is a file's.
inline std::array<long, 64> zigzag_factors() {
  const auto factor = [](int frequency) {
    return frequency == 0 ? 1 : std::numbers::sqrt2 * std::cos(frequency * std::numbers::pi / 16);
  };
  std::array<long, 64> factors{};
  std::size_t next = 0;
  for (int diagonal = 0; diagonal < 15; ++diagonal) {  // the factors are symmetric, so either direction will do
    for (int row = std::max(diagonal - 7, 0); row <= std::min(diagonal, 7); ++row) {
      factors[next++] = std::lround(16384 * factor(row) * factor(diagonal - row));
    }
  }
  return factors;
}

/// Appends a segment for each of the quantisation tables, with the factors and two more bits multiplied in.
inline void append_scaled_tables(std::string_view tables, std::string& file) {
  const std::array<long, 64> factors = zigzag_factors();
  while (!tables.empty()) {
    const std::size_t kind = big_endian_at(tables, 0, 1);
    const std::size_t width = kind < 16 ? 1 : 2;
    if (tables.size() < 1 + 64 * width) return;
    file += {'\xff', '\xdb', '\0', '\x83', static_cast<char>(16 + kind % 16)};
    for (std::size_t i = 0; i < 64; ++i) {
      const std::size_t step = (big_endian_at(tables, 1 + i * width, width) * factors[i] + 2048) / 4096;
      file += {static_cast<char>(step / 256), static_cast<char>(step % 256)};
    }
    tables.remove_prefix(1 + 64 * width);
  }
}

/// The same file, such that a decoder that dequantises as usual gets the coefficients that `fast_inverse_dct` takes.
inline std::string with_scaled_tables(std::string_view file) {
  std::string scaled;
  for_each_piece(file, [&](std::size_t marker, std::string_view piece) {
    if (marker == 0xdb && piece.size() > 4) return append_scaled_tables(piece.substr(4), scaled);
    scaled += piece;
  });
  return scaled;
}

/// Transforms each column of a block, and writes it as a row.
inline void transform_columns(const std::int16_t* block, std::int16_t* transposed) {
  const auto times = [](int value, int in_256ths) { return (value * in_256ths) >> 8; };
  for (std::ptrdiff_t column = 0; column < 8; ++column) {
    const auto in = [&](std::ptrdiff_t row) { return int{block[8 * row + column]}; };
    const int outer = in(2) + in(6);
    const int inner = times(in(2) - in(6), 362) - outer;
    const std::array even = {in(0) + in(4) + outer, in(0) - in(4) + inner, in(0) - in(4) - inner,
                             in(0) + in(4) - outer};
    const int shared = times(in(5) - in(3) + in(1) - in(7), 473);
    std::array<int, 4> odd = {in(1) + in(3) + in(5) + in(7)};
    odd[1] = times(in(5) - in(3), -669) + shared - odd[0];
    odd[2] = times(in(1) + in(7) - in(5) - in(3), 362) - odd[1];
    odd[3] = shared - times(in(1) - in(7), 277) - odd[2];
    for (std::ptrdiff_t i = 0; i < 4; ++i) {
      transposed[8 * column + i] = static_cast<std::int16_t>(even[i] + odd[i]);
      transposed[8 * column + 7 - i] = static_cast<std::int16_t>(even[i] - odd[i]);
    }
  }
}

inline void fast_inverse_dct(std::uint8_t* pixels, int stride, std::int16_t* block) {
  std::array<std::int16_t, 64> halfway{};
  std::array<std::int16_t, 64> levels{};
  transform_columns(block, halfway.data());
  transform_columns(halfway.data(), levels.data());
  for (std::size_t row = 0; row < 8; ++row) {
    for (std::size_t column = 0; column < 8; ++column) {
      pixels[row * stride + column] =
          static_cast<std::uint8_t>(std::clamp((levels[8 * row + column] >> 5) + 128, 0, 255));
    }
  }
}

}  // namespace runnel::detail::jpeg
