#pragma once

// Copies weights between a strided matrix and the panels that a microkernel reads.

#include <runnel/core/shape.hpp>
#include <runnel/detail/core/buffer.hpp>
#include <runnel/detail/core/transpose.hpp>

#include <algorithm>
#include <cstring>

namespace runnel::detail {

/// Consecutive steps of depth of one panel. Packed, they lie as [depth / group][width][group], with zeros past the last
/// column and in the rest of the last group.
struct PanelStrip {
  Index depth;
  Index columns;
  Index width;
  Index group;
  // Of the matrix, in elements.
  Index depth_stride;
  Index column_stride;

  Index packed_position(Index k, Index column) const { return (k / group * width + column) * group + k % group; }
};

using StripCopy = void (*)(const PanelStrip& strip, const void* from, void* to);

/// For a microkernel that takes several steps of depth at once.
template <class T>
void pack_grouped_strip(const PanelStrip& strip, const void* matrix, void* packed) {
  const T* from = static_cast<const T*>(matrix);
  T* to = static_cast<T*>(packed);
  std::fill_n(to, round_up(strip.depth, strip.group) * strip.width, T{});
  for (Index k = 0; k < strip.depth; ++k, from += strip.depth_stride) {
    T* const line = to + strip.packed_position(k, 0);
    for (Index i = 0; i < strip.columns; ++i) line[i * strip.group] = from[i * strip.column_stride];
  }
}

/// For groups of one step. It is never inlined into the vector loops, which would copy it for each instruction set.
template <class T>
[[gnu::noinline]] void pack_strip(const PanelStrip& strip, const void* matrix, void* packed) {
  const auto [depth, columns, width, group, depth_stride, column_stride] = strip;
  const T* from = static_cast<const T*>(matrix);
  T* to = static_cast<T*>(packed);
  if constexpr (sizeof(T) == sizeof(float)) {
    if (depth_stride == 1 && column_stride != 1) {
      for (Index k = 0; k < depth && columns < width; ++k) std::fill_n(to + k * width + columns, width - columns, T{});
      return transpose_items(from, column_stride, to, width, depth, columns);
    }
  }
  constexpr Index piece = 32 / sizeof(T);  // copies of a fixed size are inlined
  const Index copied = column_stride == 1 ? columns / piece * piece : 0;
  for (Index k = 0; k < depth; ++k, from += depth_stride, to += width) {
    Index i = 0;
    for (; i < copied; i += piece) std::memcpy(to + i, from + i, piece * sizeof(T));
    for (; i < columns; ++i) to[i] = from[i * column_stride];
    for (; i < width; ++i) to[i] = T{};
  }
}

/// The inverse of both.
template <class T>
void unpack_strip(const PanelStrip& strip, const void* packed, void* matrix) {
  T* to = static_cast<T*>(matrix);
  for (Index k = 0; k < strip.depth; ++k, to += strip.depth_stride) {
    const T* const line = static_cast<const T*>(packed) + strip.packed_position(k, 0);
    for (Index i = 0; i < strip.columns; ++i) to[i * strip.column_stride] = line[i * strip.group];
  }
}

}  // namespace runnel::detail
