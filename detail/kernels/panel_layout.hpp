#pragma once

#include "../core/transpose.hpp"
#include "../vector/layer_loops.hpp"

#include <runnel/detail/core/buffer.hpp>
#include <runnel/detail/kernels/product.hpp>

#include <algorithm>
#include <cstring>
#include <vector>

namespace runnel::detail {

/// The items from `first` up to, and without, `last`.
struct IndexRange {
  Index first = 0;
  Index last = 0;

  Index size() const { return last - first; }
};

/// The size of equal parts of at most `most`.
inline Index even_part(Index total, Index most) { return total == 0 ? 1 : ceil_div(total, ceil_div(total, most)); }

template <class T>
T* elements_of(const Buffer& buffer) {
  return static_cast<T*>(static_cast<void*>(buffer.data()));
}

/// How a matrix of weights is packed: in blocks that stay in the L2 cache, and in the order of their use, which is
/// [block of panels][block of depth][panel][depth][column]. It does not depend on the left operand's rows.
template <class T>
class PanelLayout {
 public:
  struct DepthBlock {
    std::vector<Segment> segments;
    Index first = 0;
    Index length = 0;
  };

  PanelLayout(const std::vector<Segment>& segments, Index columns, const TileLoops<T>& loops)
      : pack_(loops.pack),
        columns_(columns),
        padded_columns_(round_up(columns, loops.lanes)),
        panel_columns_(loops.panel_columns()),
        panels_(ceil_div(columns, panel_columns_)) {
    for (const Segment& segment : segments) depth_ += segment.length;
    const Index block_depth = round_up<Index>(even_part(depth_, max_block_depth), 4);
    cut_depth(segments, block_depth);
    block_panels_ = even_part(panels_, ceil_div(block_weights / block_depth, panel_columns_));
  }

  Index depth() const { return depth_; }
  Index columns() const { return columns_; }
  Index panels() const { return panels_; }
  Index size() const { return depth_ * padded_columns_; }
  const std::vector<DepthBlock>& depth_blocks() const { return depth_blocks_; }

  /// The panels that are in one block with this one.
  IndexRange block_of(Index panel) const {
    const Index first = panel < block_panels_ ? 0 : panel / block_panels_ * block_panels_;
    return {first, std::min(first + block_panels_, panels_)};
  }
  /// With the zeros that fill the last vector.
  Index width(IndexRange panels) const {
    return std::min(panels.last * panel_columns_, padded_columns_) - panels.first * panel_columns_;
  }
  Index offset(IndexRange block, const DepthBlock& depth, Index panel) const {
    return block.first * panel_columns_ * depth_ + depth.first * width(block) +
           (panel - block.first) * panel_columns_ * depth.length;
  }

  /// Writes these panels of a matrix to their places in `packed`.
  void pack(const T* matrix, const ProductWeights& strides, IndexRange panels, T* packed) const {
    // A few lines of the source at a time, so that it is read along them.
    constexpr Index lines = 16;
    for (const DepthBlock& depth : depth_blocks_) {
      for (Index k = 0; k < depth.length; k += lines) {
        IndexRange block;
        for (Index panel = panels.first; panel < panels.last; ++panel) {
          if (panel >= block.last) block = block_of(panel);
          const Index padded = width({panel, panel + 1});
          pack_lines(corner(matrix, strides, depth, panel) + k * strides.depth_stride, strides,
                     std::min(lines, depth.length - k), columns_of(panel), padded,
                     packed + offset(block, depth, panel) + k * padded);
        }
      }
    }
  }

  /// Where a block of one panel starts in a matrix.
  const T* corner(const T* matrix, const ProductWeights& strides, const DepthBlock& depth, Index panel) const {
    return matrix + depth.first * strides.depth_stride + panel * panel_columns_ * strides.column_stride;
  }
  Index columns_of(Index panel) const { return std::min(panel_columns_, columns_ - panel * panel_columns_); }

  /// Writes one block of one panel to the start of `packed`.
  void pack_block(const T* matrix, const ProductWeights& strides, const DepthBlock& depth, Index panel,
                  T* packed) const {
    pack_lines(corner(matrix, strides, depth, panel), strides, depth.length, columns_of(panel),
               width({panel, panel + 1}), packed);
  }

  /// The inverse of packing all panels.
  void unpack(const T* packed, const ProductWeights& strides, T* matrix) const {
    for (const DepthBlock& depth : depth_blocks_) {
      for (Index panel = 0; panel < panels_; ++panel) {
        const Index first = panel * panel_columns_;
        const Index columns = columns_of(panel);
        const T* from = packed + offset(block_of(panel), depth, panel);
        for (Index k = depth.first; k < depth.first + depth.length; ++k, from += width({panel, panel + 1})) {
          T* to = matrix + k * strides.depth_stride + first * strides.column_stride;
          for (Index i = 0; i < columns; ++i) to[i * strides.column_stride] = from[i];
        }
      }
    }
  }

 private:
  static constexpr Index max_block_depth = 2048 / sizeof(T);
  static constexpr Index block_weights = Index{128} * 1024 / sizeof(T);

  [[gnu::cold]] void cut_depth(const std::vector<Segment>& segments, Index block_depth) {
    depth_blocks_.emplace_back();
    for (Segment rest : segments) {
      while (rest.length > 0) {
        if (depth_blocks_.back().length == block_depth) {
          depth_blocks_.push_back({{}, depth_blocks_.back().first + block_depth});
        }
        DepthBlock& block = depth_blocks_.back();
        const Index taken = std::min(rest.length, block_depth - block.length);
        block.segments.push_back({rest.offset, taken});
        block.length += taken;
        rest = {rest.offset + taken, rest.length - taken};
      }
    }
  }

  void pack_lines(const T* from, ProductWeights strides, Index lines, Index columns, Index padded, T* to) const {
    if (strides.column_stride == 1 && columns == panel_columns_) return pack_(from, strides.depth_stride, lines, to);
    constexpr Index piece = 32 / sizeof(T);  // copies of a fixed size are inlined
    const Index copied = strides.column_stride == 1 ? columns / piece * piece : 0;
    if constexpr (sizeof(T) == sizeof(float)) {
      if (strides.depth_stride == 1 && strides.column_stride != 1) {
        for (Index k = 0; k < lines && columns < padded; ++k)
          std::fill_n(to + k * padded + columns, padded - columns, 0);
        return transpose_items(from, strides.column_stride, to, padded, lines, columns);
      }
    }
    for (Index k = 0; k < lines; ++k, from += strides.depth_stride, to += padded) {
      Index i = 0;
      for (; i < copied; i += piece) std::memcpy(to + i, from + i, piece * sizeof(T));
      for (; i < columns; ++i) to[i] = from[i * strides.column_stride];
      for (; i < padded; ++i) to[i] = T{0};
    }
  }

  decltype(TileLoops<T>::pack) pack_;
  Index columns_;
  Index padded_columns_;
  Index panel_columns_;
  Index panels_;
  Index depth_ = 0;
  Index block_panels_ = 1;
  std::vector<DepthBlock> depth_blocks_;
};

}  // namespace runnel::detail
