#include <runnel/detail/core/strided_copy.hpp>

#include <runnel/detail/core/transpose.hpp>
#include "copy_item.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <utility>

namespace runnel::detail {
namespace {

using CopyAxis = LoopNest<2>::Axis;

/// A long run is copied from its own start, since memmove has wider vectors than this file may be compiled for.
template <class Item>
void fill_items(Item* to, Index count, const Item value) {  // NOLINT(performance-unnecessary-value-param): no alias
  constexpr Index seed = 64;
  constexpr Index most_copied = 8192 / sizeof(Item);  // stays in the nearest cache
  Index done = std::min(count, seed);
  std::fill_n(to, done, value);
  while (done < count) {
    const Index more = std::min({done, count - done, most_copied});
    std::copy_n(to, more, to + done);
    done += more;
  }
}

constexpr Index byte_square_side = 16;

/// Four rounds that each interleave the upper rows with the lower ones turn the columns into rows.
void transpose_byte_square(const std::byte* from, Index from_stride, std::byte* to, Index to_stride) {
  using Row [[gnu::vector_size(byte_square_side)]] = std::uint8_t;
  const auto interleave = []<int... i>(Row a, Row b, int half, std::integer_sequence<int, i...> /*lanes*/) {
    return Row{(i % 2 == 0 ? a : b)[half * byte_square_side / 2 + i / 2]...};
  };
  Row rows[2][byte_square_side];  // NOLINT(modernize-avoid-c-arrays): a template argument would lose the attribute
  for (Index i = 0; i < byte_square_side; ++i) std::memcpy(&rows[0][i], from + i * from_stride, sizeof(Row));
#pragma GCC unroll 4
  for (int round = 0; round < 4; ++round) {
#pragma GCC unroll 16
    for (int i = 0; i < byte_square_side; ++i) {
      rows[1 - round % 2][i] = interleave(rows[round % 2][i / 2], rows[round % 2][i / 2 + byte_square_side / 2], i % 2,
                                          std::make_integer_sequence<int, byte_square_side>());
    }
  }
  for (Index i = 0; i < byte_square_side; ++i) std::memcpy(to + i * to_stride, &rows[0][i], sizeof(Row));
}

/// Like `transpose_items`, for at least one square. The last ones overlap those before them.
void transpose_bytes(const void* from, Index from_stride, void* to, Index to_stride, Index rows, Index columns) {
  for (Index next_column = 0; next_column < columns; next_column += byte_square_side) {
    for (Index next_row = 0; next_row < rows; next_row += byte_square_side) {
      const Index row = std::min(next_row, rows - byte_square_side);
      const Index column = std::min(next_column, columns - byte_square_side);
      transpose_byte_square(static_cast<const std::byte*>(from) + column * from_stride + row, from_stride,
                            static_cast<std::byte*>(to) + row * to_stride + column, to_stride);
    }
  }
}

template <class Item>
void copy_block(const void* source, void* target, const CopyAxis rows, const CopyAxis columns) {
  const auto* const from = static_cast<const Item*>(source);
  auto* const to = static_cast<Item*>(target);
  const auto [from_row, to_row] = rows.strides;
  const auto [from_step, to_step] = columns.strides;
  constexpr Index short_run = 4;  // not worth a call to memmove
  constexpr bool is_plain = std::is_trivially_copyable_v<Item>;
  const Index side = from_row == 1 && from_step != 0 && to_step == 1 ? std::min(rows.size, columns.size) : 0;
  if constexpr (sizeof(Item) == sizeof(float)) {
    if (side >= square_side) return transpose_items(from, from_step, to, to_row, rows.size, columns.size);
  } else if constexpr (sizeof(Item) == 1) {
    if (side >= byte_square_side) return transpose_bytes(from, from_step, to, to_row, rows.size, columns.size);
  }
  if (is_plain && from_step == 1 && to_step == 1 && columns.size > short_run) {
    for (Index row = 0; row < rows.size; ++row) std::copy_n(from + row * from_row, columns.size, to + row * to_row);
  } else if (is_plain && from_step == -1 && to_step == 1) {
    for (Index row = 0; row < rows.size; ++row) {
      const Item* const end = from + row * from_row + 1;
#pragma GCC unroll 4  // or its speed depends on where the linker puts the loop
      for (Index i = 0; i < columns.size; ++i) copy_item(end[-1 - i], to[row * to_row + i]);
    }
  } else if (is_plain && from_step == 0 && to_step == 1) {
    for (Index row = 0; row < rows.size; ++row) fill_items(to + row * to_row, columns.size, from[row * from_row]);
  } else {
    // In strips, so that a transposition uses the whole of each cache line that it reads.
    constexpr Index strip = 32;
    for (Index first = 0; first < columns.size; first += strip) {
      const Index last = std::min(first + strip, columns.size);
      for (Index row = 0; row < rows.size; ++row) {
#pragma GCC unroll 4
        for (Index i = first; i < last; ++i)
          copy_item(from[row * from_row + i * from_step], to[row * to_row + i * to_step]);
      }
    }
  }
}

constexpr Index largest_unchecked_block = 8 * StopCheck::interval;

}  // namespace

/// Cuts a large block into tiles, with a stop check after each. They are long if the rows are contiguous, and else
/// square.
void StridedCopy::copy_in_tiles(const std::byte* from, std::byte* to, Axis rows, Axis columns, StopCheck& stop) const {
  constexpr Index side = 512;
  const bool has_runs = std::abs(columns.strides[0]) <= 1 && columns.strides[1] == 1;
  const Index width = std::min(columns.size, largest_unchecked_block / (has_runs ? 1 : std::min(rows.size, side)));
  const Index height = largest_unchecked_block / width;
  for (Index row = 0; row < rows.size; row += height) {
    for (Index column = 0; column < columns.size; column += width) {
      const auto corner = [&](int array) {
        return (row * rows.strides[array] + column * columns.strides[array]) * item_bytes_;
      };
      copy_block_(from + corner(0), to + corner(1), {std::min(height, rows.size - row), rows.strides},
                  {std::min(width, columns.size - column), columns.strides});
      stop.now();
    }
  }
}

void StridedCopy::copy_parts(const void* from, void* to, Index first, Index last, StopCheck stop) const {
  // The parts are cut between rows or, if those are few, between columns.
  constexpr Index few_rows = 8;
  const bool cuts_rows = nest_.rows.size >= std::min(few_rows, nest_.columns.size);
  const CopyAxis whole = cuts_rows ? nest_.rows : nest_.columns;
  const Index lines = nest_.blocks() * whole.size;
  const Index end = lines * last / parts;
  Index line = lines * first / parts;
  for (Index block = line > 0 ? line / whole.size : 0; line < end; line = ++block * whole.size) {
    const Index skipped = line - block * whole.size;
    const CopyAxis part{std::min(whole.size - skipped, end - line), whole.strides};
    const CopyAxis rows = cuts_rows ? part : nest_.rows;
    const CopyAxis columns = cuts_rows ? nest_.columns : part;
    const auto [source, target] = nest_.block_start(block);
    const auto* const start =
        static_cast<const std::byte*>(from) + (start_[0] + source + skipped * whole.strides[0]) * item_bytes_;
    auto* const place = static_cast<std::byte*>(to) + (start_[1] + target + skipped * whole.strides[1]) * item_bytes_;
    if (rows.size * columns.size > largest_unchecked_block) {
      copy_in_tiles(start, place, rows, columns, stop);
    } else {
      copy_block_(start, place, rows, columns);
      stop.after(rows.size * columns.size);
    }
  }
}

StridedCopy::StridedCopy(DType dtype, const Dims& sizes, const Layout& from, const Layout& to)
    : nest_(sizes, {from.strides, to.strides}),
      start_{from.offset, to.offset},
      item_bytes_(static_cast<Index>(size_of(dtype))),
      copy_block_(dispatch<dtypes::all, decltype(copy_block_)>(storage_dtype(dtype),
                                                               []<class T>() { return &copy_block<ItemOf<T>>; })) {
  if (std::abs(nest_.columns.strides[0]) > 1) {
    const auto contiguous = std::ranges::find(nest_.outer, 1, [](const CopyAxis& axis) { return axis.strides[0]; });
    if (contiguous != nest_.outer.end()) std::swap(*contiguous, nest_.rows);
  }
  // The channels of a pixel are too few for the inner loop.
  constexpr Index most_channels = 4;
  if (std::abs(nest_.columns.strides[0]) == 1 && nest_.columns.strides[1] == 1 && nest_.columns.size <= most_channels &&
      nest_.rows.size > 4 * most_channels) {
    std::swap(nest_.rows, nest_.columns);
  }
}

StridedCopy StridedCopy::transpose(DType dtype, const Dims& dims, const Dims& order) {
  const Dims dense = row_major_strides(dims);
  Dims sizes;
  Dims strides;
  for (const Index axis : order) {
    sizes.push_back(dims[axis]);
    strides.push_back(dense[axis]);
  }
  return {dtype, sizes, {0, strides}};
}

bool StridedCopy::keeps_order() const {
  using Offsets = LoopNest<2>::Offsets;
  return start_ == Offsets{0, 0} && nest_.outer.empty() && nest_.rows.size == 1 &&
         (nest_.columns.size == 1 || nest_.columns.strides == Offsets{1, 1});
}

}  // namespace runnel::detail
