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

template <class T, int rows, int vectors>
void tile_loop(const Tile<T>& tile) {
  using D = hn::ScalableTag<T>;
  constexpr Index width = vectors * lanes_of<D>;
  constexpr int unroll = 4;
  // A multiply-add takes four cycles and two start in each, so a small tile keeps separate sums for successive steps.
  constexpr int chains = rows * vectors <= 2 ? 4 : (rows * vectors <= 6 ? 2 : 1);
  // Enough for two tiles to fetch as much as one reads. A lone row is bound by its loads, and fetches nothing.
  constexpr int fetches = rows == 1 ? 0 : (unroll * width * sizeof(T) / 2 + Buffer::alignment - 1) / Buffer::alignment;

  std::array<const T*, rows> a;
  RUNNEL_UNROLL for (int row = 0; row < rows; ++row) a[row] = tile.rows[row];
  const T* weights = tile.weights;
  const auto* upcoming = reinterpret_cast<const std::byte*>(tile.upcoming);
  const Index upcoming_step = tile.upcoming_step * unroll;

  for (Index column = 0; column < tile.panels * width; column += width) {
    Sums<D, rows, vectors> sums[chains];  // the constructor of a std::array would be an implicit one
    RUNNEL_UNROLL for (int chain = 0; chain < chains; ++chain) sums[chain].clear();
    for (const Segment& segment : tile.segments) {
      Index k = segment.offset;
      const Index end = k + segment.length;
      for (; k + unroll <= end; k += unroll, weights += unroll * width, upcoming += upcoming_step) {
        RUNNEL_UNROLL for (int i = 0; i < fetches; ++i) __builtin_prefetch(upcoming + i * Buffer::alignment, 0, 2);
        RUNNEL_UNROLL for (int i = 0; i < unroll; ++i) {
          tile_step(sums[i % chains], a.data(), k + i, weights + i * width);
        }
      }
      for (; k < end; ++k, weights += width) tile_step(sums[0], a.data(), k, weights);
    }
    auto& total = sums[0];
    RUNNEL_UNROLL for (int chain = 1; chain < chains; ++chain) {
      RUNNEL_UNROLL for (int i = 0; i < rows * vectors; ++i) total.at[i] = hn::Add(total.at[i], sums[chain].at[i]);
    }
    if (tile.accumulates) total.add(tile.output + column, tile.output_stride);
    total.finish(tile.finish, column, column, tile.output_stride);
    total.store(tile.output + column, tile.output_stride);
  }
}
