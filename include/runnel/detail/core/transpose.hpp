#pragma once

#include <runnel/core/shape.hpp>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <cstring>

namespace runnel::detail {

/// The side of the squares that `transpose_square` turns.
inline constexpr Index square_side = 4;

/// Makes the columns of a square of 4-byte items the rows of another, in the vectors that every processor has.
template <class Item>
  requires(sizeof(Item) == sizeof(std::uint32_t))
[[gnu::always_inline]] inline void transpose_square(const Item* from, Index from_stride, Item* to, Index to_stride) {
  using Four [[gnu::vector_size(16)]] = std::uint32_t;
  const auto load = [=](Index row) {
    Four items;
    std::memcpy(&items, from + row * from_stride, sizeof(items));
    return items;
  };
  const auto store = [=](Index row, Four items) {
    std::memcpy(static_cast<void*>(to + row * to_stride), &items, sizeof(items));
  };
  const auto low = [](Four a, Four b) { return Four{a[0], b[0], a[1], b[1]}; };
  const auto high = [](Four a, Four b) { return Four{a[2], b[2], a[3], b[3]}; };
  const Four a = load(0);
  const Four b = load(1);
  const Four c = load(2);
  const Four d = load(3);
  store(0, low(low(a, c), low(b, d)));
  store(1, high(low(a, c), low(b, d)));
  store(2, low(high(a, c), high(b, d)));
  store(3, high(high(a, c), high(b, d)));
}

/// Writes `rows` by `columns` items, of which those of a column lie side by side in the source.
template <class Item>
void transpose_items(const Item* from, Index from_stride, Item* to, Index to_stride, Index rows, Index columns) {
  // In strips of a cache line's width, so that the whole of each line is used while it is at hand.
  // If the source's lines are short, a wider strip fits in the cache too, and gives longer runs to write.
  const Index strip = std::abs(from_stride) <= 128 ? 64 : 16;
  const Index whole_rows = rows / square_side * square_side;
  const Index whole_columns = columns / square_side * square_side;
  for (Index first = 0; first < whole_columns; first += strip) {
    const Index last = std::min(first + strip, whole_columns);
    for (Index row = 0; row < whole_rows; row += square_side) {
      for (Index i = first; i < last; i += square_side) {
        transpose_square(from + i * from_stride + row, from_stride, to + row * to_stride + i, to_stride);
      }
    }
  }
  for (Index row = whole_columns == columns ? whole_rows : 0; row < rows; ++row) {
    for (Index i = row < whole_rows ? whole_columns : 0; i < columns; ++i) {
      to[row * to_stride + i] = from[i * from_stride + row];
    }
  }
}

}  // namespace runnel::detail
