#pragma once

#include <runnel/detail/kernels/bound_epilogue.hpp>
#include <runnel/detail/kernels/gemm_walks.hpp>
#include <runnel/detail/kernels/line_kernel.hpp>
#include <runnel/detail/kernels/panel_layout.hpp>

#include <algorithm>
#include <array>
#include <complex>
#include <cstddef>
#include <cstring>
#include <utility>

namespace runnel::detail {

/// Shares out the prefetching of a strided block of memory among the tiles that run before the block is needed.
class BlockPrefetcher {
 public:
  BlockPrefetcher(const void* corner, Index rows, Index row_bytes, Index stride_bytes)
      : corner_(PrefetchCursor::at(corner).address),
        along_{ceil_div(row_bytes, line), line},
        across_{rows, stride_bytes} {
    if (along_.count < across_.count) std::swap(along_, across_);
  }

  /// The cursor for a tile that will prefetch so many cache lines.
  PrefetchCursor next(Index lines) {
    if (run_ >= across_.count) return {corner_, 0};
    const PrefetchCursor cursor{corner_ + run_ * across_.step + done_ * along_.step, along_.step};
    if ((done_ += lines) >= along_.count) {
      done_ = 0;
      ++run_;
    }
    return cursor;
  }

 private:
  static constexpr Index line = Buffer::alignment;

  struct Axis {
    Index count;
    Index step;
  };

  std::uintptr_t corner_;
  Axis along_;  // the longer axis, which a cursor follows
  Axis across_;
  Index run_ = 0;   // the position across
  Index done_ = 0;  // the position along
};

/// One GEMM as a grid of cells, each a tile of rows by a panel of columns. A block of weights stays in the L2 cache
/// while rows stream past it; the rows of one tile stay in L1 while it crosses the block's panels. The left operand is
/// never packed. The grid is fixed, so the bits of a cell do not depend on which others are computed with it.
///
/// Only the microkernel reads elements. The grid knows their sizes, and so is one class for all types.
class TileGrid {
 public:
  struct Operands {
    const Call& call;
    const std::byte* left;
    const std::byte* weights;      // packed
    const std::byte* weights_end;  // nothing from here on is prefetched
    std::byte* values;             // where the first cell goes
    Index position;                // of that cell in the node's output, for the epilogue
    Index channel;                 // of that cell along the output's last axis
    Index matrix = 0;              // the number of the weights among those of the batch
  };

  [[gnu::cold]] TileGrid(const GemmShape& shape, const Microkernel& kernel, Epilogue epilogue)
      : kernel_(kernel),
        layout_(shape.segments, shape.columns, kernel),
        epilogue_(std::move(epilogue), shape.columns == shape.output_stride ? shape.columns : 0),
        dequantization_(shape.dequantization),
        rescaling_(shape.rescaling),
        rows_(shape.rows),
        input_bytes_(static_cast<Index>(size_of(kernel.types.input))),
        result_bytes_(static_cast<Index>(size_of(kernel.types.result))),
        columns_(shape.columns),
        output_stride_(shape.output_stride),
        panel_columns_(kernel.tile.panel_columns()),
        whole_panels_(columns_ / panel_columns_),
        last_vectors_(ceil_div(columns_ % panel_columns_, kernel.tile.lanes)),
        spare_lanes_(round_up(columns_, kernel.tile.lanes) - columns_),
        tiles_(ceil_div(rows_.count, kernel.tile.rows)),
        height_(even_part(rows_.count, kernel.tile.rows)),
        tall_tiles_(rows_.count - tiles_ * (height_ - 1)),
        most_repeats_(tiles_in_a_call()) {}

  const PanelLayout& layout() const { return layout_; }
  const BoundEpilogue<float>& epilogue() const { return epilogue_; }
  const Rescaling* rescaling() const { return rescaling_.get(); }
  Index input_bytes() const { return input_bytes_; }
  Index result_bytes() const { return result_bytes_; }
  Index cells() const { return tiles_ * layout_.panels(); }

  Cost cell_cost() const {
    // A tile of very few rows is bound by loading its weights, and takes as long as one of half the full height.
    const Index rows = std::max(height_, kernel_.tile.rows / 2);
    const auto steps = static_cast<double>(kernel_.multiply_add_cost * rows * layout_.depth());
    const auto stores = static_cast<double>(height_) * Cost::of_moving_an_element;
    return {(steps + stores) * static_cast<double>(layout_.width({0, 1}))};
  }

  void multiply(const Operands& operands) const {
    if (is_lone_tile()) {
      multiply_lone_tile(operands, {0, layout_.panels()});
    } else if (layout_.is_one_block() && has_few_rows()) {
      multiply_block(operands, {0, tiles_}, {0, layout_.panels()}, {0, layout_.panels()},
                     layout_.depth_blocks().front());
    } else {
      multiply(operands, {0, tiles_}, {0, layout_.panels()});
    }
  }

  /// Cells are numbered so that a range of them reads only its own part of the larger operand.
  void multiply(const Operands& operands, IndexRange cells) const {
    if (is_lone_tile()) return multiply_lone_tile(operands, cells);
    const bool by_panels = rows_.count < columns_;
    const Index line = by_panels ? tiles_ : layout_.panels();
    while (cells.size() > 0) {
      const Index outer = cells.first / line;
      const Index inner = cells.first % line;
      const IndexRange lines{outer, outer + (inner == 0 ? std::max<Index>(cells.size() / line, 1) : 1)};
      const IndexRange along{inner, std::min(inner + cells.size(), line)};
      multiply(operands, by_panels ? along : lines, by_panels ? lines : along);
      cells.first += lines.size() * along.size();
    }
  }

  /// Whether all rows pass by a block of weights in one go, so that each block is needed only once.
  bool has_few_rows() const { return tiles_ <= max_block_tiles; }

  /// For few rows, with `operands.weights` not packed. Each block is packed into `buffer` just before its turn, and so
  /// never leaves the cache; meanwhile the tiles prefetch the source of the next.
  void pack_and_multiply(const Operands& operands, const GemmWeights& strides, IndexRange panels,
                         std::byte* buffer) const {
    const std::vector<DepthBlock>& blocks = layout_.depth_blocks();
    const bool is_transposed = strides.column_stride != 1;
    const Index bytes = layout_.weight_bytes();
    StopCheck stop = operands.call.stop_check();
    for (Index panel = panels.first; panel < panels.last; ++panel) {
      for (const DepthBlock& depth : blocks) {
        stop.after(tiles_ * panel_columns_ * (depth.length + 1) / products_in_a_step);
        layout_.pack_block(operands.weights, strides, depth, panel, buffer);
        const Index next_panel = is_last(depth) ? std::min(panel + 1, layout_.panels() - 1) : panel;
        const DepthBlock& next = is_last(depth) ? blocks.front() : (&depth)[1];
        const Index across = layout_.columns_of(next_panel);
        BlockPrefetcher prefetcher(operands.weights + layout_.matrix_byte(strides, next.first, next_panel),
                                   is_transposed ? across : next.length, (is_transposed ? next.length : across) * bytes,
                                   (is_transposed ? strides.column_stride : strides.depth_stride) * bytes);
        multiply_tiles(operands, {0, tiles_}, {panel, panel + 1}, depth, buffer, 1,
                       [&](Tile& tile, const std::byte* /*next_rows*/) {
                         tile.prefetch_weights = PrefetchCursor::at(buffer);
                         tile.prefetch_rows = prefetcher.next(depth.length / prefetch_period);
                       });
      }
    }
  }

  /// Whether `stream` would pay: the result is float32, has no epilogue, and is large both for the cache and beside the
  /// operands; and whole rows of it can be made with all the weights in cache.
  bool can_stream() const {
    constexpr Index large = Index{64} * 1024;
    const Index size = rows_.count * columns_;
    return kernel_.types.result == DType::float32 && epilogue_.is_empty() && output_stride_ == columns_ &&
           height_ * columns_ <= stream_buffer && layout_.depth() > 0 && layout_.depth_blocks().size() == 1 &&
           layout_.size() <= 2 * large && size >= large && size >= layout_.depth() * (rows_.count + columns_);
  }

  /// Hands the rows of some tiles to the sink, through a buffer, instead of storing them. The tiles take turns to
  /// prefetch the sink's arrays: each takes one array, and as many tiles' worth of it as there are arrays.
  void stream(const Call& call, const std::byte* left, const std::byte* weights, IndexRange tiles,
              const LineSink& sink) const {
    alignas(Buffer::alignment) std::array<float, stream_buffer> buffer;
    const Operands operands{call, left, weights, nullptr, bytes_at(buffer.data()), 0, 0};
    const Index arrays = std::ssize(sink.arrays);
    const Index step =
        ceil_div(arrays * height_ * columns_ * prefetch_period * result_bytes_, layout_.depth() * layout_.panels());
    Tile tile{};
    tile.segments = layout_.depth_blocks().front().segments;
    tile.output_stride = columns_;
    tile.prefetch_rows = PrefetchCursor::at(weights);
    Index held = first_row(tiles.first);  // the first row in the buffer
    RowCursor cursor(rows_, held);
    for (Index index = tiles.first; index < tiles.last; ++index) {
      const IndexRange rows{first_row(index), first_row(index + 1)};
      take_rows(tile, left, cursor, rows.size());
      tile.prefetch_weights = PrefetchCursor::at(sink.arrays[index % arrays] + rows.last * columns_, step);
      multiply_tile(operands, tile, {rows.first - held, rows.last - held}, {0, layout_.panels()}, weights,
                    layout_.packed_depth(), false);
      const Index count = (rows.last - held) * columns_;
      if (index + 1 < tiles.last && count + height_ * columns_ <= stream_buffer / 2) continue;
      sink.take(std::exchange(held, rows.last) * columns_, std::span(buffer).first(count));
    }
  }

 private:
  using DepthBlock = PanelLayout::DepthBlock;

  static constexpr Index max_block_tiles = 48;
  static constexpr Index stream_buffer = 6144;
  static constexpr Index products_in_a_step = 16;  // what a `StopCheck` counts as one step, for one row of a tile
  static constexpr Index least_mapped = 1024;      // fewer elements do not repay starting the epilogue's cluster
  static constexpr Index prefetch_period = 4;      // a microkernel advances its cursors after so many steps of depth

  /// Tiles differ by at most one row, since a very short last tile would leave the multipliers idle.
  Index first_row(Index tile) const { return tile * (height_ - 1) + std::min(tile, tall_tiles_); }

  /// With few columns and little depth, a tile takes less time than calling the microkernel for it, so one call takes
  /// several. Their rows must stay in L1 until a narrower panel has had them too, and their results until the `map`.
  [[gnu::cold]] Index tiles_in_a_call() const {
    constexpr Index cached_bytes = Index{16} * 1024;
    if (!kernel_.repeats_tiles || needs_buffer()) return 1;
    const Index width = std::max<Index>(layout_.width(layout_.block_of(0)), 1);
    const Index most =
        cached_bytes / (height_ * (layout_.depth_blocks().front().length * input_bytes_ + width * result_bytes_));
    return std::max<Index>(epilogue_.maps() ? std::min(most, ceil_div(least_mapped, height_ * width)) : most, 1);
  }

  bool needs_buffer() const { return spare_lanes_ != 0 && !kernel_.masks_columns; }
  bool is_last(const DepthBlock& depth) const { return &depth == &layout_.depth_blocks().back(); }
  bool is_lone_tile() const { return tiles_ == 1 && layout_.depth_blocks().size() == 1; }

  [[gnu::always_inline]] void take_rows(Tile& tile, const std::byte* left, RowCursor& cursor, Index count) const {
    for (Index i = 0; i < count; ++i) tile.rows[i] = left + cursor.next() * input_bytes_;
  }

  /// The short way for a small dense layer, where the loops over blocks would take as long as the arithmetic.
  void multiply_lone_tile(const Operands& operands, IndexRange panels) const {
    Tile tile;
    RowCursor cursor(rows_, 0);
    take_rows(tile, operands.left, cursor, height_);
    tile.segments = layout_.depth_blocks().front().segments;
    tile.output_stride = output_stride_;
    tile.accumulates = false;
    // Copying one cursor from the other would stall on the stores that have just made it.
    tile.prefetch_weights = PrefetchCursor::at(operands.weights);
    tile.prefetch_rows = PrefetchCursor::at(operands.weights);
    tile.next_output = 0;
    const Index depth = layout_.packed_depth();
    const std::byte* weights = operands.weights + panels.first * panel_columns_ * depth * layout_.weight_bytes();
    if (dequantization_ || rescaling_ || needs_buffer() || (panels.last > whole_panels_ && panels.size() > 1)) {
      multiply_tile(operands, tile, {0, height_}, panels, weights, depth, true);
    } else {  // its panels are all alike, so one call takes them
      const bool are_whole = panels.last <= whole_panels_;
      const Index column = panels.first * panel_columns_;
      tile.weights = weights;
      tile.panels = panels.size();
      tile.output = operands.values + column * result_bytes_;
      tile.epilogue = epilogue_.at(operands.call, operands.channel + column, operands.position + column);
      tile.spare_lanes = are_whole ? 0 : spare_lanes_;
      kernel_.loops[height_ - 1][(are_whole ? kernel_.tile.vectors : last_vectors_) - 1](tile);
    }
    map(operands, {0, height_}, panels);
  }

  void multiply(const Operands& operands, IndexRange tiles, IndexRange panels) const {
    const Index block_tiles = even_part(tiles.size(), max_block_tiles);
    StopCheck stop = operands.call.stop_check();
    for (Index tile = tiles.first; tile < tiles.last; tile += block_tiles) {
      for (Index panel = panels.first; panel < panels.last;) {
        const IndexRange block = layout_.block_of(panel);
        const IndexRange part{panel, std::min(block.last, panels.last)};
        for (const DepthBlock& depth : layout_.depth_blocks()) {
          multiply_block(operands, {tile, std::min(tile + block_tiles, tiles.last)}, part, block, depth);
          stop.after(block_tiles * layout_.width(part) * (depth.length + 1) / products_in_a_step);
        }
        panel = part.last;
      }
    }
  }

  void multiply_block(const Operands& operands, IndexRange tiles, IndexRange panels, IndexRange block,
                      const DepthBlock& depth) const {
    const std::byte* weights = operands.weights + layout_.packed_byte(block, depth, panels.first);
    const Index bytes = layout_.width(panels) * depth.packed_length * layout_.weight_bytes();
    const std::byte* next =
        is_last(depth) ? weights + bytes : operands.weights + layout_.packed_byte(block, (&depth)[1], panels.first);
    const Index steps = depth.packed_length * panels.size();
    const PrefetchCursor idle = PrefetchCursor::at(weights);  // prefetching one line again is cheaper than a branch

    // Each tile prefetches a share of the next block. Otherwise that block's first tile would wait for main memory,
    // while the others left the memory bus idle.
    const Index share = ceil_div(panel_columns_, std::max<Index>(tiles.size(), 2)) * layout_.weight_bytes();
    Index bytes_left = std::min(bytes, operands.weights_end - next);
    PrefetchCursor next_weights = PrefetchCursor::at(next, share * prefetch_period);
    // It also prefetches the next tile's rows, unless there are wide gaps between them.
    const Index rows_step = steps > 0 && rows_.stride <= 2 * depth.length
                                ? ceil_div(height_ * rows_.stride * input_bytes_ * prefetch_period, steps)
                                : 0;

    multiply_tiles(operands, tiles, panels, depth, weights, most_repeats_, [&](Tile& tile, const std::byte* next_rows) {
      tile.prefetch_weights = bytes_left > 0 ? next_weights : idle;
      tile.prefetch_rows = next_rows != nullptr && rows_step > 0 ? PrefetchCursor::at(next_rows, rows_step) : idle;
      bytes_left -= tile.repeats * share * steps;
      next_weights.address += tile.repeats * share * steps;
    });
  }

  /// `set_prefetch(tile, next_rows)` sets each tile's cursors. `next_rows` is null for the last tile.
  template <class SetPrefetch>
  void multiply_tiles(const Operands& operands, IndexRange tiles, IndexRange panels, const DepthBlock& depth,
                      const std::byte* weights, Index most_repeats, const SetPrefetch& set_prefetch) const {
    const bool applies_epilogue = is_last(depth);
    const Index width = layout_.width(panels);
    Tile tile;
    tile.segments = depth.segments;
    tile.output_stride = output_stride_;
    tile.accumulates = depth.first > 0;
    Index row = first_row(tiles.first);
    Index unmapped = row;
    RowCursor cursor(rows_, row);
    for (Index index = tiles.first; index < tiles.last; index += tile.repeats) {
      const Index height = index < tall_tiles_ ? height_ : height_ - 1;
      if (most_repeats > 1) {
        const Index alike = (index < tall_tiles_ ? std::min(tall_tiles_, tiles.last) : tiles.last) - index;
        tile.repeats = std::min(most_repeats, alike);
        if (cursor.left_in_line() < tile.repeats * height)
          tile.repeats = std::max<Index>(cursor.left_in_line() / height, 1);
        tile.repeat_step = height * rows_.stride;
      }
      const bool has_next = index + 1 < tiles.last;
      take_rows(tile, operands.left, cursor, height);
      set_prefetch(tile, has_next ? operands.left + cursor.peek() * input_bytes_ : nullptr);
      cursor.skip((tile.repeats - 1) * height);
      tile.next_output = has_next ? height * output_stride_ : 0;
      multiply_tile(operands, tile, {row, row + height}, panels, weights, depth.packed_length, applies_epilogue);
      row += tile.repeats * height;
      if (applies_epilogue && (index + tile.repeats == tiles.last || (row - unmapped) * width >= least_mapped)) {
        map(operands, {std::exchange(unmapped, row), row}, panels);
      }
    }
  }

  /// Runs the epilogue's elementwise cluster, which only a float32 result has, while the block is still in cache.
  void map(const Operands& operands, IndexRange rows, IndexRange panels) const {
    if (!epilogue_.maps()) return;
    const Index first_column = panels.first * panel_columns_;
    const Index corner = rows.first * output_stride_ + first_column;
    epilogue_.map(operands.call, static_cast<float*>(static_cast<void*>(operands.values)) + corner,
                  operands.position + corner, rows.size(),
                  std::min(panels.last * panel_columns_, columns_) - first_column, output_stride_);
  }

  /// Calls the microkernel once for the whole panels, and once more if a narrower one follows them.
  [[gnu::always_inline]] void multiply_tile(const Operands& operands, Tile& tile, IndexRange rows, IndexRange panels,
                                            const std::byte* weights, Index depth, bool applies_epilogue) const {
    const auto& loops = kernel_.loops[rows.size() - 1];
    const Index first_column = panels.first * panel_columns_;
    const Index corner = rows.first * output_stride_ + first_column;
    const auto set_panels = [&](Index column, Index count) {
      tile.weights = weights + column * depth * layout_.weight_bytes();
      tile.panels = count;
      tile.dequantization = dequantization_ ? dequantization_.get() + 3 * (first_column + column) : nullptr;
      if (rescaling_) {
        tile.rescaling = rescaling_.get();
        tile.call = &operands.call;
        tile.matrix = operands.matrix;
        tile.column = first_column + column;
      }
      tile.output = operands.values + (corner + column) * result_bytes_;
      tile.epilogue = applies_epilogue ? epilogue_.at(operands.call, operands.channel + first_column + column,
                                                      operands.position + corner + column)
                                       : EpilogueArgs{};
    };
    const Index whole = std::min(panels.last, whole_panels_) - panels.first;
    const Index columns = whole * panel_columns_;
    if (whole > 0) {
      set_panels(0, whole);
      loops[kernel_.tile.vectors - 1](tile);
    }
    if (panels.last > whole_panels_) {
      set_panels(columns, 1);
      const Index rest = columns_ - first_column - columns;
      const TileLoop loop = loops[last_vectors_ - 1];
      if (needs_buffer()) return multiply_ragged(loop, tile, rows.size(), rest);
      tile.spare_lanes = spare_lanes_;
      loop(tile);
      tile.spare_lanes = 0;
    }
  }

  /// Without masks, a panel that ends inside a vector is computed in a buffer, so that nothing is read or written past
  /// a row.
  [[gnu::noinline]] void multiply_ragged(TileLoop loop, const Tile& tile, Index rows, Index columns) const {
    constexpr std::size_t most_elements = std::size_t{max_tile_rows} * max_panel_columns;
    const Index width = last_vectors_ * kernel_.tile.lanes;
    const auto copy_rows = [&](const void* from, Index from_stride, void* to, Index to_stride, Index bytes) {
      for (Index i = 0; i < rows; ++i) {
        std::memcpy(bytes_at(to) + i * to_stride * bytes, bytes_at(from) + i * from_stride * bytes, columns * bytes);
      }
    };
    const auto gather = [&](const void* from, void* to, Index bytes) {
      std::memset(to, 0, rows * width * bytes);
      copy_rows(from, tile.output_stride, to, width, bytes);
    };
    alignas(Buffer::alignment) std::array<std::byte, most_elements * sizeof(std::complex<double>)> result;
    std::array<float, most_elements> residual;
    Tile buffered = tile;
    buffered.output = result.data();
    buffered.output_stride = width;
    buffered.next_output = 0;
    if (tile.accumulates) gather(tile.output, result.data(), result_bytes_);
    if (tile.epilogue.residual != nullptr) {
      gather(tile.epilogue.residual, residual.data(), sizeof(float));
      buffered.epilogue.residual = residual.data();
    }
    loop(buffered);
    copy_rows(result.data(), width, tile.output, tile.output_stride, result_bytes_);
  }

  Microkernel kernel_;
  PanelLayout layout_;
  BoundEpilogue<float> epilogue_;  // empty unless the node is float32
  std::shared_ptr<const float> dequantization_;
  std::shared_ptr<const Rescaling> rescaling_;
  GemmRows rows_;
  Index input_bytes_;
  Index result_bytes_;
  Index columns_;
  Index output_stride_;
  Index panel_columns_;
  Index whole_panels_;
  Index last_vectors_;  // of the narrower panel that follows the whole ones
  Index spare_lanes_;   // of the last vector, if the columns end inside it
  Index tiles_;
  Index height_;
  Index tall_tiles_;  // so many tiles have `height_` rows, and the rest have one row less
  Index most_repeats_;
};

}  // namespace runnel::detail
