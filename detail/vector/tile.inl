// The innermost loop of every matrix product and convolution.

/// Six rows of this many vectors, with the weights of one step, fill the 16 or 32 registers.
inline constexpr int panel_vectors = HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM_A64 ? 4 : 2;

/// Adds the products of one step of depth. `a` has a pointer for each row.
template <class D, int rows, int vectors, class T>
HWY_INLINE void tile_step(Sums<D, rows, vectors>& sums, const T* const* a, Index k, const T* weights) {
  const D d;
  Sums<D, 1, vectors> b;
  RUNNEL_UNROLL for (int v = 0; v < vectors; ++v) b.at[v] = hn::Load(d, weights + v * lanes_of<D>);
  RUNNEL_UNROLL for (int row = 0; row < rows; ++row) {
    const auto x = hn::Set(d, a[row][k]);
    RUNNEL_UNROLL for (int v = 0; v < vectors; ++v) accumulate(sums.at[row * vectors + v], x, b.at[v]);
  }
}

template <class D, int rows, int vectors, class T>
HWY_INLINE void fetch_tile(const T* corner, Index row_stride) {
  Upcoming row = Upcoming::at(corner, row_stride * Index{sizeof(T)});
  RUNNEL_UNROLL for (int i = 0; i < rows; ++i) row.fetch<vectors * sizeof(hn::Vec<D>)>();
}

template <class T, int rows, int vectors>
HWY_NOINLINE void tile_loop(const Tile<T>& tile) {
  using D = hn::ScalableTag<T>;
  constexpr Index width = vectors * lanes_of<D>;
  constexpr int unroll = 4;
  // A multiply-add takes four cycles and two start in each, so a small tile keeps separate sums for successive steps.
  constexpr int chains = rows * vectors <= 2 ? 4 : (rows * vectors <= 6 ? 2 : 1);
  // A lone row is bound by its loads.
  constexpr bool fetches = rows > 1;

  std::array<const T*, rows> a;
  RUNNEL_UNROLL for (int row = 0; row < rows; ++row) a[row] = tile.rows[row];
  const T* weights = tile.weights;
  Upcoming upcoming_weights = tile.upcoming_weights;
  Upcoming upcoming_rows = tile.upcoming_rows;

  for (Index column = 0; column < tile.panels * width; column += width) {
    Sums<D, rows, vectors> sums[chains];  // the constructor of a std::array would be an implicit one
    RUNNEL_UNROLL for (int chain = 0; chain < chains; ++chain) sums[chain].clear();
    for (const Segment& segment : tile.segments) {
      Index k = segment.offset;
      const Index end = k + segment.length;
      for (; k <= end - unroll; k += unroll, weights += unroll * width, keep_running(k), keep_running(weights)) {
        if constexpr (fetches) {
          upcoming_weights.fetch<unroll * width * sizeof(T) / 2>();  // two tiles can fetch as much as one reads
          upcoming_rows.fetch<1>();
        }
        RUNNEL_UNROLL for (int i = 0; i < unroll; ++i) {
          tile_step(sums[i % chains], a.data(), k + i, weights + i * width);
        }
      }
      for (; k < end; ++k, weights += width, keep_running(k)) tile_step(sums[0], a.data(), k, weights);
    }
    auto& total = sums[0];
    RUNNEL_UNROLL for (int chain = 1; chain < chains; ++chain) {
      RUNNEL_UNROLL for (int i = 0; i < rows * vectors; ++i) total.at[i] = hn::Add(total.at[i], sums[chain].at[i]);
    }
    if (tile.accumulates) total.add(tile.output + column, tile.output_stride);
    total.finish(tile.finish, column, column, tile.output_stride);
    total.store(tile.output + column, tile.output_stride);
    if (fetches && tile.next_output != 0) {
      const Index next = tile.next_output + column;
      fetch_tile<D, rows, vectors>(tile.output + next, tile.output_stride);
      if (tile.finish.residual != nullptr)
        fetch_tile<D, rows, vectors>(tile.finish.residual + next, tile.output_stride);
    }
  }
}

template <class T, int vectors>
HWY_NOINLINE void each_row_of_tile(Tile<T> tile, int rows) {
  for (int row = 0; row < rows; ++row, tile.output += tile.output_stride) {
    tile.rows[0] = tile.rows[row];
    tile_loop<T, 1, vectors>(tile);
    if (tile.finish.residual != nullptr && row + 1 < rows) tile.finish.residual += tile.output_stride;
  }
}

/// Every program carries the loops of every instruction set, so those for old processors leave out the rare sizes.
constexpr bool is_rare_tile(int rows, int vectors) {
  constexpr bool is_old_target = HWY_ARCH_X86 && HWY_TARGET != HWY_AVX2 && HWY_TARGET != HWY_AVX3;
  return is_old_target && rows > 1 && (rows < max_tile_rows || vectors < panel_vectors);
}

template <class T, int rows, int vectors>
void rare_tile_loop(const Tile<T>& tile) {
  each_row_of_tile<T, vectors>(tile, rows);
}

template <class T>
void pack_loop(const T* from, Index stride, Index lines, T* to) {
  using D = hn::ScalableTag<T>;
  for (Index k = 0; k < lines; ++k) {
    Sums<D, 1, panel_vectors> line;
    line.load(from + k * stride, 0);
    line.store(to + k * panel_vectors * lanes_of<D>, 0);
  }
}
