#pragma once

#include <runnel/detail/kernels/line_kernel.hpp>
#include "../vector/layer_loops.hpp"
#include "panel_layout.hpp"
#include "product_walks.hpp"

#include <runnel/detail/kernels/bound_epilogue.hpp>

#include <algorithm>
#include <array>
#include <utility>

namespace runnel::detail {

/// Deals the cache lines of a block of memory with gaps between its rows to the tiles that fetch them.
class BlockFetcher {
 public:
  BlockFetcher(const void* corner, Index rows, Index row_bytes, Index stride_bytes)
      : corner_(Upcoming::at(corner).address), along_{ceil_div(row_bytes, line), line}, across_{rows, stride_bytes} {
    if (along_.count < across_.count) std::swap(along_, across_);
  }

  /// For a tile that fetches so many.
  Upcoming next(Index lines) {
    if (run_ >= across_.count) return {corner_, 0};
    const Upcoming upcoming{corner_ + run_ * across_.step + done_ * along_.step, along_.step};
    if ((done_ += lines) >= along_.count) {
      done_ = 0;
      ++run_;
    }
    return upcoming;
  }

 private:
  static constexpr Index line = Buffer::alignment;

  struct Axis {
    Index count;
    Index step;
  };

  std::uintptr_t corner_;
  Axis along_;
  Axis across_;
  Index run_ = 0;
  Index done_ = 0;  // of that run
};

/// One product, as a grid of cells: a tile of rows by a panel of columns. A block of weights stays in the L2 cache
/// while rows stream past it; the rows of one tile stay in L1 while it crosses the block's panels. The left operand is
/// never packed. The grid is fixed, so the bits of a cell do not depend on which others are computed with it.
template <class T>
class TileGrid {
 public:
  struct Operands {
    const Call& call;
    const T* left;
    const T* weights;      // packed
    const T* weights_end;  // of all that is worth fetching ahead
    T* values;             // where the first cell goes
    Index position;        // of that cell in the node's output
    Index channel;         // likewise
  };

  [[gnu::cold]] TileGrid(const ProductShape& shape, InstructionSet instructions, Epilogue epilogue)
      : loops_(vector_tiles<T>(instructions)),
        layout_(shape.segments, shape.columns, loops_),
        epilogue_(std::move(epilogue), shape.columns == shape.output_stride ? shape.columns : 0),
        rows_(shape.rows),
        columns_(shape.columns),
        output_stride_(shape.output_stride),
        whole_panels_(columns_ / loops_.panel_columns()),
        last_vectors_(ceil_div(columns_ % loops_.panel_columns(), loops_.lanes)),
        is_ragged_(columns_ % loops_.lanes != 0),
        tiles_(ceil_div<Index>(rows_.count, max_tile_rows)),
        height_(even_part(rows_.count, max_tile_rows)),
        tall_tiles_(rows_.count - tiles_ * (height_ - 1)) {}

  const PanelLayout<T>& layout() const { return layout_; }
  Index cells() const { return tiles_ * layout_.panels(); }

  Cost cell_cost() const {
    // A tile of very few rows waits for its weights.
    const auto steps = static_cast<double>(2 * std::max<Index>(height_, 3) * layout_.depth());
    const auto cache = static_cast<double>(height_) * Cost::of_moving_an_element;
    return {(steps + cache) * static_cast<double>(layout_.width({0, 1}))};
  }

  void multiply(const Operands& operands) const {
    if (is_lone_tile()) {
      multiply_lone_tile(operands, {0, layout_.panels()});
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

  /// Whether all rows pass by a block of weights in one go, so that it is needed only once.
  bool has_few_rows() const { return tiles_ <= max_block_tiles; }

  /// For few rows, and weights that are not packed. Each block goes through `buffer` just before its turn, and so never
  /// leaves the cache; meanwhile the tiles fetch the source of the next.
  void pack_and_multiply(const Operands& operands, const ProductWeights& strides, IndexRange panels, T* buffer) const {
    const std::vector<DepthBlock>& blocks = layout_.depth_blocks();
    StopCheck stop = operands.call.stop_check();
    for (Index panel = panels.first; panel < panels.last; ++panel) {
      for (const DepthBlock& depth : blocks) {
        stop.after(tiles_ * loops_.panel_columns() * (depth.length + 1) / products_in_a_step);
        layout_.pack_block(operands.weights, strides, depth, panel, buffer);
        const Index next_panel = is_last(depth) ? std::min(panel + 1, layout_.panels() - 1) : panel;
        const DepthBlock& next = is_last(depth) ? blocks.front() : (&depth)[1];
        const bool is_transposed = strides.column_stride != 1;
        const Index across = layout_.columns_of(next_panel);
        BlockFetcher fetcher(layout_.corner(operands.weights, strides, next, next_panel),
                             is_transposed ? across : next.length, (is_transposed ? next.length : across) * sizeof(T),
                             (is_transposed ? strides.column_stride : strides.depth_stride) * sizeof(T));
        multiply_tiles(operands, {0, tiles_}, {panel, panel + 1}, depth, buffer,
                       [&](Tile<T>& tile, const T* /*next_rows*/) {
                         tile.upcoming_weights = Upcoming::at(buffer);
                         tile.upcoming_rows = fetcher.next(depth.length / 4);
                       });
      }
    }
  }

  /// Whether the result is plain and is large, both for the cache and beside the operands, and whole rows of it can be
  /// made with all the weights in cache.
  bool can_stream() const {
    constexpr Index large = Index{64} * 1024;
    const Index size = rows_.count * columns_;
    return epilogue_.is_empty() && output_stride_ == columns_ && height_ * columns_ <= stream_buffer &&
           layout_.depth() > 0 && layout_.depth_blocks().size() == 1 && layout_.size() <= 2 * large && size >= large &&
           size >= layout_.depth() * (rows_.count + columns_);
  }

  /// Hands the rows of some tiles to the sink, through a buffer. Each tile fetches one of the sink's arrays, for as
  /// many tiles as there are arrays.
  void stream(const Call& call, const T* left, const T* weights, IndexRange tiles, const LineSink& sink) const
    requires std::same_as<T, float>
  {
    alignas(Buffer::alignment) std::array<T, stream_buffer> buffer;
    const Index arrays = std::ssize(sink.arrays);
    const Index step = ceil_div(arrays * height_ * columns_ * four_steps, layout_.depth() * layout_.panels());
    Tile<T> tile{};
    tile.segments = layout_.depth_blocks().front().segments;
    tile.output_stride = columns_;
    tile.upcoming_rows = Upcoming::at(weights);
    Index held = first_row(tiles.first);
    RowCursor cursor(rows_, held);
    for (Index index = tiles.first; index < tiles.last; ++index) {
      const IndexRange rows{first_row(index), first_row(index + 1)};
      for (Index i = 0; i < rows.size(); ++i) tile.rows[i] = left + cursor.next();
      tile.upcoming_weights = Upcoming::at(sink.arrays[index % arrays] + rows.last * columns_, step);
      multiply_tile({call, left, weights, nullptr, buffer.data(), 0, 0}, tile, {rows.first - held, rows.last - held},
                    {0, layout_.panels()}, weights, layout_.depth(), false);
      const Index count = (rows.last - held) * columns_;
      if (index + 1 < tiles.last && count + height_ * columns_ <= stream_buffer / 2) continue;
      sink.take(std::exchange(held, rows.last) * columns_, std::span(buffer).first(count));
    }
  }

 private:
  using DepthBlock = typename PanelLayout<T>::DepthBlock;

  static constexpr Index max_block_tiles = 48;
  static constexpr Index stream_buffer = 6144;
  static constexpr Index products_in_a_step = 16;     // of a `StopCheck`, for one row of a tile
  static constexpr Index least_mapped = 1024;         // elements, which repay starting a cluster
  static constexpr Index four_steps = 4 * sizeof(T);  // in bytes

  /// Tiles differ by at most one row, since a sliver would leave the multipliers idle.
  Index first_row(Index tile) const { return tile * (height_ - 1) + std::min(tile, tall_tiles_); }

  bool is_last(const DepthBlock& depth) const { return &depth == &layout_.depth_blocks().back(); }
  bool is_lone_tile() const { return tiles_ == 1 && layout_.depth_blocks().size() == 1; }

  void multiply_lone_tile(const Operands& operands, IndexRange panels) const {
    Tile<T> tile;
    RowCursor cursor(rows_, 0);
    for (Index i = 0; i < height_; ++i) tile.rows[i] = operands.left + cursor.next();
    tile.segments = layout_.depth_blocks().front().segments;
    tile.output_stride = output_stride_;
    tile.accumulates = false;
    tile.upcoming_weights = tile.upcoming_rows = Upcoming::at(operands.weights);
    tile.next_output = 0;
    const T* weights = operands.weights + panels.first * loops_.panel_columns() * layout_.depth();
    multiply_tile(operands, tile, {0, height_}, panels, weights, layout_.depth(), true);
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
    const T* weights = operands.weights + layout_.offset(block, depth, panels.first);
    const Index size = layout_.width(panels) * depth.length;
    const T* next =
        is_last(depth) ? weights + size : operands.weights + layout_.offset(block, (&depth)[1], panels.first);
    const Index steps = depth.length * panels.size();
    const Upcoming nothing = Upcoming::at(weights);  // asking for one line again is cheaper than a branch

    // Each tile fetches a share of the next block. Otherwise its first tile would wait for main memory, while the
    // others left that idle.
    const Index share = ceil_div(loops_.panel_columns(), std::max<Index>(tiles.size(), 2));
    Index unfetched = std::min(size, operands.weights_end - next);
    Upcoming upcoming_weights = Upcoming::at(next, share * four_steps);
    // It also fetches the next tile's rows, unless there are wide gaps between them.
    const Index rows_step =
        steps > 0 && rows_.stride <= 2 * depth.length ? ceil_div(height_ * rows_.stride * four_steps, steps) : 0;

    multiply_tiles(operands, tiles, panels, depth, weights, [&](Tile<T>& tile, const T* next_rows) {
      tile.upcoming_weights = unfetched > 0 ? upcoming_weights : nothing;
      tile.upcoming_rows = next_rows != nullptr && rows_step > 0 ? Upcoming::at(next_rows, rows_step) : nothing;
      unfetched -= share * steps;
      upcoming_weights.address += share * steps * sizeof(T);
    });
  }

  /// `look_ahead` says what each tile fetches. It is told where the next one's rows start, if there is one.
  template <class LookAhead>
  void multiply_tiles(const Operands& operands, IndexRange tiles, IndexRange panels, const DepthBlock& depth,
                      const T* weights, const LookAhead& look_ahead) const {
    const bool finishes = is_last(depth);
    const Index width = layout_.width(panels);
    Tile<T> tile;
    tile.segments = depth.segments;
    tile.output_stride = output_stride_;
    tile.accumulates = depth.first > 0;
    Index row = first_row(tiles.first);
    Index unmapped = row;
    RowCursor cursor(rows_, row);
    for (Index index = tiles.first; index < tiles.last; ++index) {
      const Index height = index < tall_tiles_ ? height_ : height_ - 1;
      const bool has_next = index + 1 < tiles.last;
      for (Index i = 0; i < height; ++i) tile.rows[i] = operands.left + cursor.next();
      look_ahead(tile, has_next ? operands.left + cursor.peek() : nullptr);
      tile.next_output = has_next ? height * output_stride_ : 0;
      multiply_tile(operands, tile, {row, row + height}, panels, weights, depth.length, finishes);
      row += height;
      if (finishes && (!has_next || (row - unmapped) * width >= least_mapped)) {
        map(operands, {std::exchange(unmapped, row), row}, panels);
      }
    }
  }

  void map(const Operands& operands, IndexRange rows, IndexRange panels) const {
    if (!epilogue_.maps()) return;
    const Index first_column = panels.first * loops_.panel_columns();
    const Index corner = rows.first * output_stride_ + first_column;
    epilogue_.map(operands.call, operands.values + corner, operands.position + corner, rows.size(),
                  std::min(panels.last * loops_.panel_columns(), columns_) - first_column, output_stride_);
  }

  [[gnu::always_inline]] void multiply_tile(const Operands& operands, Tile<T>& tile, IndexRange rows, IndexRange panels,
                                            const T* weights, Index depth, bool finishes) const {
    const auto& loops = loops_.loops[rows.size() - 1];
    const Index first_column = panels.first * loops_.panel_columns();
    const Index position = operands.position + rows.first * output_stride_ + first_column;
    T* const values = operands.values + rows.first * output_stride_ + first_column;
    const auto aim = [&](Index column, Index count) {
      tile.weights = weights + column * depth;
      tile.panels = count;
      tile.output = values + column;
      tile.finish = finishes ? epilogue_.at(operands.call, operands.channel + first_column + column, position + column)
                             : Finish<T>{};
    };
    const Index whole = std::min(panels.last, whole_panels_) - panels.first;
    const Index columns = whole * loops_.panel_columns();
    if (whole > 0) {
      aim(0, whole);
      loops[loops_.panel_vectors - 1](tile);
    }
    if (panels.last > whole_panels_) {
      aim(columns, 1);
      const Index rest = columns_ - first_column - columns;
      const TileLoop<T> loop = loops[last_vectors_ - 1];
      is_ragged_ ? multiply_ragged(loop, tile, rows.size(), rest) : loop(tile);
    }
  }

  /// A panel that ends inside a vector is computed in a buffer, so that nothing is read or written past a row.
  [[gnu::noinline]] void multiply_ragged(TileLoop<T> loop, const Tile<T>& tile, Index rows, Index columns) const {
    using Rows = std::array<T, std::size_t{max_tile_rows} * max_panel_columns>;
    const Index width = last_vectors_ * loops_.lanes;
    const auto gather = [&](const T* from, Rows& to) {
      std::fill_n(to.begin(), rows * width, T{0});
      for (Index i = 0; i < rows; ++i) std::copy_n(from + i * tile.output_stride, columns, to.data() + i * width);
      return to.data();
    };
    Rows result;
    Rows residual;
    Tile<T> buffered = tile;
    buffered.output = tile.accumulates ? gather(tile.output, result) : result.data();
    buffered.output_stride = width;
    buffered.next_output = 0;
    if (tile.finish.residual != nullptr) buffered.finish.residual = gather(tile.finish.residual, residual);
    loop(buffered);
    for (Index i = 0; i < rows; ++i) {
      std::copy_n(result.data() + i * width, columns, tile.output + i * tile.output_stride);
    }
  }

  TileLoops<T> loops_;
  PanelLayout<T> layout_;
  BoundEpilogue<T> epilogue_;
  ProductRows rows_;
  Index columns_;
  Index output_stride_;
  Index whole_panels_;
  Index last_vectors_;  // of the panel after those
  bool is_ragged_;
  Index tiles_;
  Index height_;
  Index tall_tiles_;  // those after them have a row less
};

/// Calls `visit(batch, cells)` for the part of each batch that lies in `range`.
template <class Visit>
void for_each_batch(IndexRange range, Index cells, const Visit& visit) {
  for (Index batch = range.first / cells; batch * cells < range.last; ++batch) {
    visit(batch,
          IndexRange{std::max<Index>(range.first - batch * cells, 0), std::min(range.last - batch * cells, cells)});
  }
}

}  // namespace runnel::detail
