#pragma once

#include <runnel/core/buffer.hpp>
#include <runnel/kernels/cpu/bound_epilogue.hpp>
#include <runnel/kernels/cpu/product.hpp>

#include <algorithm>
#include <array>
#include <vector>

namespace runnel::detail {

/// Walks the starts of consecutive rows without dividing.
class RowCursor {
 public:
  RowCursor(const ProductRows& rows, Index row)
      : rows_(&rows),
        x_(row % rows.per_line),
        line_(row / rows.per_line % rows.lines_per_image),
        image_(row / rows.per_line / rows.lines_per_image) {}

  Index next() {
    const Index start = image_ * rows_->image_stride + line_ * rows_->line_stride + x_ * rows_->stride;
    if (++x_ == rows_->per_line) {
      x_ = 0;
      if (++line_ == rows_->lines_per_image) {
        line_ = 0;
        ++image_;
      }
    }
    return start;
  }

 private:
  const ProductRows* rows_;
  Index x_;
  Index line_;
  Index image_;
};

/// A product in vector tiles. The weights are cut into blocks that stay in the L2 cache while rows stream past them;
/// the rows of one tile stay in L1 while it crosses a block's panels. The left operand is never packed.
///
/// Packed weights lie in the order of their use: [block of columns][block of depth][panel][depth][column].
template <class T>
class TiledProduct {
 public:
  TiledProduct(Binding& op, ProductShape shape)
      : shape_(std::move(shape)), tiles_(vector_tiles<T>(op.instruction_set())), epilogue_(op.epilogue()) {
    for (const Segment& segment : shape_.segments) depth_ += segment.length;
    cut_into_blocks();
    const ProductWeights& weights = shape_.weights;
    if (weights.input) {
      const std::string layout =
          detail::format("tiles {}", Dims{depth_, shape_.columns, weights.count, weights.matrix_stride,
                                          weights.depth_stride, weights.column_stride});
      packed_ = op.packed(*weights.input, layout, [this](const Tensor& source) { return pack_all(source); });
    }
    if (!packed_) repacked_ = op.scratch<T>(packed_size());
  }

  void operator()(const Call& call, const T* left, const T* weights, Index which, T* output, Index position) const {
    if (!packed_) pack(weights, which, call[repacked_]);
    const Operands operands{call, left, packed_ ? elements(*packed_) + which * packed_size() : call[repacked_], output,
                            position};
    const Index column_blocks = ceil_div(shape_.columns, block_columns_);
    const Cost cost{2.0 * static_cast<double>(block_rows_ * block_columns_) * static_cast<double>(depth_)};
    call.parallel_for(ceil_div(shape_.rows.count, block_rows_) * column_blocks, cost, [&](Index first, Index last) {
      for (Index task = first; task < last; ++task) {
        multiply_block(operands, task / column_blocks * block_rows_, task % column_blocks * block_columns_);
      }
    });
  }

 private:
  static constexpr Index max_block_depth = 2048 / sizeof(T);
  static constexpr Index block_weights = Index{128} * 1024 / sizeof(T);
  static constexpr Index max_block_rows = Index{48} * max_tile_rows;

  struct DepthBlock {
    std::vector<Segment> segments;
    Index length = 0;
  };

  struct Operands {
    const Call& call;
    const T* left;
    const T* weights;
    T* output;
    Index position;
  };

  static T* elements(const Buffer& buffer) { return static_cast<T*>(static_cast<void*>(buffer.data())); }
  Index packed_size() const { return depth_ * round_up(shape_.columns, tiles_.lanes); }
  /// The size of equal parts of at most `most`.
  static Index even_part(Index total, Index most) { return total == 0 ? 1 : ceil_div(total, ceil_div(total, most)); }

  void cut_into_blocks() {
    const Index block_depth = round_up<Index>(even_part(depth_, max_block_depth), 4);
    depth_blocks_.emplace_back();
    for (Segment rest : shape_.segments) {
      while (rest.length > 0) {
        if (depth_blocks_.back().length == block_depth) depth_blocks_.emplace_back();
        DepthBlock& block = depth_blocks_.back();
        const Index taken = std::min(rest.length, block_depth - block.length);
        block.segments.push_back({rest.offset, taken});
        block.length += taken;
        rest = {rest.offset + taken, rest.length - taken};
      }
    }
    const Index panel = tiles_.panel_columns();
    block_columns_ = round_up(even_part(shape_.columns, round_up(block_weights / block_depth, panel)), panel);
    block_rows_ = round_up<Index>(even_part(shape_.rows.count, max_block_rows), max_tile_rows);
  }

  Buffer pack_all(const Tensor& source) const {
    Buffer buffer(checked_bytes(shape_.weights.count * packed_size(), sizeof(T)));
    for (Index which = 0; which < shape_.weights.count; ++which) {
      pack(static_cast<const T*>(source.data()), which, elements(buffer) + which * packed_size());
    }
    return buffer;
  }

  void pack(const T* weights, Index which, T* packed) const {
    const ProductWeights& layout = shape_.weights;
    for (Index block = 0; block < shape_.columns; block += block_columns_) {
      const Index end = std::min(block + block_columns_, shape_.columns);
      Index first = 0;
      for (const DepthBlock& depth : depth_blocks_) {
        for (Index column = block; column < end; column += tiles_.panel_columns()) {
          const T* corner =
              weights + which * layout.matrix_stride + first * layout.depth_stride + column * layout.column_stride;
          packed = pack_panel(corner, depth.length, std::min(tiles_.panel_columns(), end - column), packed);
        }
        first += depth.length;
      }
    }
  }

  T* pack_panel(const T* corner, Index depth, Index columns, T* packed) const {
    const Index width = round_up(columns, tiles_.lanes);
    const Index step = shape_.weights.column_stride;
    for (Index k = 0; k < depth; ++k, packed += width, corner += shape_.weights.depth_stride) {
      if (step == 1) {
        std::copy_n(corner, columns, packed);
      } else {
        for (Index i = 0; i < columns; ++i) packed[i] = corner[i * step];
      }
      std::fill(packed + columns, packed + width, T{0});
    }
    return packed;
  }

  void multiply_block(const Operands& operands, Index first_row, Index first_column) const {
    const Index end_row = std::min(first_row + block_rows_, shape_.rows.count);
    const Index columns = std::min(block_columns_, shape_.columns - first_column);
    const Index channel = operands.position % shape_.output_stride + first_column;
    Tile<T> tile{.output_stride = shape_.output_stride};
    const T* weights = operands.weights + first_column * depth_;
    for (const DepthBlock& depth : depth_blocks_) {
      const bool finishes = &depth == &depth_blocks_.back();
      const Index block_size = depth.length * round_up(columns, tiles_.lanes);
      tile.segments = depth.segments;
      RowCursor cursor(shape_.rows, first_row);
      Prefetcher next_block(weights + block_size, operands.weights + packed_size(), block_size,
                            depth.length * (columns / tiles_.panel_columns()));
      for (Index row = first_row; row < end_row;) {
        // Two half tiles keep the multipliers busier than a whole one and a sliver.
        const Index left = end_row - row;
        const Index rows = left > max_tile_rows && left < max_tile_rows + 4 ? ceil_div<Index>(left, 2)
                                                                            : std::min<Index>(left, max_tile_rows);
        for (Index i = 0; i < rows; ++i) tile.rows[i] = operands.left + cursor.next();
        const Index position = operands.position + row * shape_.output_stride + first_column;
        const auto aim = [&](Index column) {
          tile.weights = weights + column * depth.length;
          tile.output = operands.output + position + column;
          tile.finish = finishes ? epilogue_.at(operands.call, channel + column, position + column) : Finish<T>{};
        };
        tile.upcoming = next_block.share();
        multiply_rows(tile, rows, columns, aim);
        if (finishes) {
          epilogue_.map(operands.call, operands.output + position, position, rows, columns, shape_.output_stride);
        }
        row += rows;
      }
      weights += block_size;
      tile.accumulates = true;
    }
  }

  /// Hands the next block of weights to the tiles of this one, a share each. With few rows, the first tile would
  /// otherwise wait for main memory while the others left it idle.
  class Prefetcher {
   public:
    Prefetcher(const T* next, const T* end, Index size, Index steps_per_tile)
        : next_(next),
          left_(std::min(size, end - next)),
          share_(steps_per_tile / 4 * (Buffer::alignment / sizeof(T))) {}

    const std::byte* share() {
      if (left_ < share_ || share_ == 0) return nullptr;
      left_ -= share_;
      return static_cast<const std::byte*>(static_cast<const void*>(std::exchange(next_, next_ + share_)));
    }

   private:
    const T* next_;
    Index left_;
    Index share_;
  };

  template <class Aim>
  void multiply_rows(Tile<T>& tile, Index rows, Index columns, const Aim& aim) const {
    const auto& loops = tiles_.loops[rows - 1];
    const Index rest = columns % tiles_.panel_columns();
    if (columns > rest) {
      aim(0);
      tile.panels = columns / tiles_.panel_columns();
      loops[tiles_.panel_vectors - 1](tile);
    }
    if (rest == 0) return;
    aim(columns - rest);
    tile.panels = 1;
    tile.upcoming = nullptr;
    const auto loop = loops[ceil_div(rest, tiles_.lanes) - 1];
    rest % tiles_.lanes == 0 ? loop(tile) : multiply_ragged(loop, tile, rows, rest);
  }

  /// A panel that ends inside a vector is computed in a buffer, so that nothing is read or written past a row.
  void multiply_ragged(void (*loop)(const Tile<T>&), const Tile<T>& tile, Index rows, Index columns) const {
    using Rows = std::array<T, std::size_t{max_tile_rows} * max_panel_columns>;
    const Index width = round_up(columns, tiles_.lanes);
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
    if (tile.finish.residual != nullptr) buffered.finish.residual = gather(tile.finish.residual, residual);
    loop(buffered);
    for (Index i = 0; i < rows; ++i) {
      std::copy_n(result.data() + i * width, columns, tile.output + i * tile.output_stride);
    }
  }

  ProductShape shape_;
  TileLoops<T> tiles_;
  BoundEpilogue<T> epilogue_;
  Index depth_ = 0;
  std::vector<DepthBlock> depth_blocks_;
  Index block_columns_ = 0;
  Index block_rows_ = 0;
  std::shared_ptr<const Buffer> packed_;
  Scratch<T> repacked_;  // for weights that change
};

}  // namespace runnel::detail
