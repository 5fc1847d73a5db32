#pragma once

#include <runnel/detail/kernels/gemm_shape.hpp>
#include <runnel/detail/kernels/gemm_walks.hpp>
#include <runnel/detail/kernels/microkernel.hpp>

#include <algorithm>
#include <cstddef>
#include <vector>

namespace runnel::detail {

/// How a matrix of weights is packed for a microkernel: in blocks that stay in the L2 cache, and in the order of their
/// use, which is [block of panels][block of depth][panel][depth][column]. It does not depend on the left operand's
/// rows, so a new batch size uses the same packed weights. Sizes count elements, unless their names say bytes.
class PanelLayout {
 public:
  struct DepthBlock {
    std::vector<Segment> segments;
    Index first = 0;  // among the matrix's steps of depth
    Index length = 0;
    // The same among the packed steps, where each segment is padded to whole groups.
    Index packed_first = 0;
    Index packed_length = 0;
  };

  [[gnu::cold]] PanelLayout(const std::vector<Segment>& segments, Index columns, const Microkernel& kernel)
      : pack_(kernel.pack),
        unpack_(kernel.unpack),
        weight_bytes_(static_cast<Index>(size_of(kernel.types.weight))),
        group_(kernel.tile.depth_group),
        columns_(columns),
        padded_columns_(round_up(columns, kernel.tile.lanes)),
        panel_columns_(kernel.tile.panel_columns()),
        panels_(ceil_div(columns, panel_columns_)) {
    for (const Segment& segment : segments) depth_ += segment.length;
    // Between two blocks of depth the sums wait in the result, so a result of another type needs the depth whole.
    const bool cuts_depth = kernel.types.result == kernel.types.sum && !kernel.takes_whole_depth;
    const Index most_depth = cuts_depth ? 2048 / static_cast<Index>(size_of(kernel.types.sum)) : depth_;
    const Index block_depth = round_up(even_part(depth_, most_depth), std::max<Index>(group_, 4));
    cut_depth(segments, block_depth);
    const Index block_columns = std::max<Index>(block_bytes / weight_bytes_ / block_depth, 1);
    block_panels_ = even_part(panels_, ceil_div(block_columns, panel_columns_));
  }

  Index depth() const { return depth_; }
  Index packed_depth() const { return packed_depth_; }
  Index columns() const { return columns_; }
  Index panels() const { return panels_; }
  Index size() const { return packed_depth_ * padded_columns_; }
  Index weight_bytes() const { return weight_bytes_; }
  Index byte_size() const { return size() * weight_bytes_; }
  const std::vector<DepthBlock>& depth_blocks() const { return depth_blocks_; }

  bool is_one_block() const { return depth_blocks_.size() == 1 && panels_ > 0 && panels_ <= block_panels_; }

  /// Two layouts with the same key put each weight in the same place.
  [[gnu::cold]] Dims key() const {
    Dims key{columns_, padded_columns_, panel_columns_, block_panels_, group_, depth_blocks_.front().length};
    for (const DepthBlock& depth : depth_blocks_) {
      for_each_run(depth, [&](Index /*k*/, Index /*packed_k*/, Index length) { key.push_back(length); });
    }
    return key;
  }

  /// The panels that are in one block with this one.
  IndexRange block_of(Index panel) const {
    const Index first = panel < block_panels_ ? 0 : panel / block_panels_ * block_panels_;
    return {first, std::min(first + block_panels_, panels_)};
  }
  /// The columns of these panels, with the zeros that fill the last vector.
  Index width(IndexRange panels) const {
    return std::min(panels.last * panel_columns_, padded_columns_) - panels.first * panel_columns_;
  }
  /// The columns of a panel, without those zeros.
  Index columns_of(Index panel) const { return std::min(panel_columns_, columns_ - panel * panel_columns_); }

  /// Where a block of depth of one panel starts among the packed weights. `block` is `block_of(panel)`.
  Index packed_byte(IndexRange block, const DepthBlock& depth, Index panel) const {
    return (block.first * panel_columns_ * packed_depth_ + depth.packed_first * width(block) +
            (panel - block.first) * panel_columns_ * depth.packed_length) *
           weight_bytes_;
  }
  /// Where a step of depth of one panel starts in the matrix.
  Index matrix_byte(const GemmWeights& strides, Index k, Index panel) const {
    return (k * strides.depth_stride + panel * panel_columns_ * strides.column_stride) * weight_bytes_;
  }

  /// Writes these panels of a matrix to their places in `packed`.
  void pack(const void* matrix, const GemmWeights& strides, IndexRange panels, void* packed) const {
    for_each_strip(strides, panels, [&](const PanelStrip& strip, Index in_matrix, Index in_packed) {
      pack_(strip, static_cast<const std::byte*>(matrix) + in_matrix, static_cast<std::byte*>(packed) + in_packed);
    });
  }

  /// The inverse of packing all panels.
  void unpack(const void* packed, const GemmWeights& strides, void* matrix) const {
    for_each_strip(strides, {0, panels_}, [&](const PanelStrip& strip, Index in_matrix, Index in_packed) {
      unpack_(strip, static_cast<const std::byte*>(packed) + in_packed, static_cast<std::byte*>(matrix) + in_matrix);
    });
  }

  /// Writes one block of depth of one panel to the start of `packed`.
  void pack_block(const std::byte* matrix, const GemmWeights& strides, const DepthBlock& depth, Index panel,
                  std::byte* packed) const {
    for_each_run(depth, [&](Index k, Index packed_k, Index length) {
      const PanelStrip strip = strip_of(strides, panel, length);
      pack_(strip, matrix + matrix_byte(strides, k, panel), packed + packed_k * strip.width * weight_bytes_);
    });
  }

 private:
  static constexpr Index block_bytes = Index{128} * 1024;

  [[gnu::cold]] void cut_depth(const std::vector<Segment>& segments, Index block_depth) {
    depth_blocks_.emplace_back();
    for (Segment rest : segments) {
      while (rest.length > 0) {
        if (depth_blocks_.back().length == block_depth) {
          depth_blocks_.push_back(
              {.segments = {}, .first = depth_blocks_.back().first + block_depth, .packed_first = packed_depth_});
        }
        DepthBlock& block = depth_blocks_.back();
        const Index taken = std::min(rest.length, block_depth - block.length);
        block.segments.push_back({rest.offset, taken});
        block.length += taken;
        block.packed_length += round_up(taken, group_);
        packed_depth_ += round_up(taken, group_);
        rest = {rest.offset + taken, rest.length - taken};
      }
    }
  }

  PanelStrip strip_of(const GemmWeights& strides, Index panel, Index depth) const {
    return {depth, columns_of(panel), width({panel, panel + 1}), group_, strides.depth_stride, strides.column_stride};
  }

  /// Calls `visit(k, packed_k, length)` for each part of a block that has no padding inside. `k` counts in the matrix,
  /// and `packed_k` from the start of the block.
  template <class Visit>
  void for_each_run(const DepthBlock& depth, const Visit& visit) const {
    if (depth.packed_length == depth.length) return visit(depth.first, 0, depth.length);
    Index k = depth.first;
    Index packed_k = 0;
    for (const Segment& segment : depth.segments) {
      visit(k, packed_k, segment.length);
      k += segment.length;
      packed_k += round_up(segment.length, group_);
    }
  }

  /// Calls `visit(strip, its byte in the matrix, its byte in the packed form)`. It goes across all the panels for a few
  /// steps of depth at a time, so that a row-major matrix is read along its rows.
  template <class Visit>
  void for_each_strip(const GemmWeights& strides, IndexRange panels, const Visit& visit) const {
    constexpr Index strip_depth = 16;
    for (const DepthBlock& depth : depth_blocks_) {
      for_each_run(depth, [&](Index k, Index packed_k, Index length) {
        for (Index done = 0; done < length; done += strip_depth) {
          IndexRange block;
          for (Index panel = panels.first; panel < panels.last; ++panel) {
            if (panel >= block.last) block = block_of(panel);
            const PanelStrip strip = strip_of(strides, panel, std::min(strip_depth, length - done));
            visit(strip, matrix_byte(strides, k + done, panel),
                  packed_byte(block, depth, panel) + (packed_k + done) * strip.width * weight_bytes_);
          }
        }
      });
    }
  }

  StripCopy pack_;
  StripCopy unpack_;
  Index weight_bytes_;
  Index group_;
  Index columns_;
  Index padded_columns_;
  Index panel_columns_;
  Index panels_;
  Index depth_ = 0;
  Index packed_depth_ = 0;
  Index block_panels_ = 1;
  std::vector<DepthBlock> depth_blocks_;
};

}  // namespace runnel::detail
