// The microkernel of GEMMs that multiply and add in float32 or float64: the innermost loop of dense layers and
// convolutions.

inline constexpr bool is_avx = HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3;

/// One vector of a panel, which is aligned to the vector's size.
template <class D>
HWY_INLINE hn::Vec<D> load_weights(D d, const hn::TFromD<D>* weights) {
  return hn::Load(d, weights);
}

template <class D>
HWY_INLINE hn::Vec<D> load_weights(D d, const BFloat16* weights) {
  const auto bits = hn::LoadU(hn::Rebind<std::uint16_t, D>(), &weights->bits);
  return hn::BitCast(d, hn::ShiftLeft<16>(hn::PromoteTo(hn::RebindToUnsigned<D>(), bits)));
}

#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3
/// The instruction belongs to F16C. It is written as assembly, since Highway is built without that.
template <class D>
HWY_INLINE hn::Vec<D> load_weights(D /*d*/, const Half* weights) {
  decltype(hn::Vec<D>::raw) raw;
  asm("vcvtph2ps {%1, %0|%0, %1}" : "=v"(raw) : "m"(*reinterpret_cast<const std::array<Half, lanes_of<D>>*>(weights)));
  return hn::Vec<D>{raw};
}
#endif

/// Adds the products of one step of depth. `a` has a pointer for each row.
template <class D, int rows, int vectors, class T, class Weight>
HWY_INLINE void tile_step(Sums<D, rows, vectors>& sums, const T* const* a, Index k, const Weight* weights) {
  const D d;
  Sums<D, 1, vectors> b;
  RUNNEL_UNROLL for (int v = 0; v < vectors; ++v) b.at[v] = load_weights(d, weights + v * lanes_of<D>);
  RUNNEL_UNROLL for (int row = 0; row < rows; ++row) {
    const auto x = hn::Set(d, a[row][k]);
    if constexpr (vectors == 1 && HWY_TARGET == HWY_AVX3) {
      // Left to the compiler, the broadcast becomes part of the multiply-add, which halves the instructions.
      sums.at[row] = hn::MulAdd(x, b.at[0], sums.at[row]);
    } else {
      RUNNEL_UNROLL for (int v = 0; v < vectors; ++v) accumulate(sums.at[row * vectors + v], x, b.at[v]);
    }
  }
}

template <class D, int rows, int vectors, class T>
HWY_INLINE void prefetch_tile(const T* start, Index distance, Index row_stride) {
  PrefetchCursor row = PrefetchCursor::at(start, row_stride * Index{sizeof(T)});
  row.address += distance * sizeof(T);
  RUNNEL_UNROLL for (int i = 0; i < rows; ++i) row.prefetch<vectors * sizeof(hn::Vec<D>)>();
}

template <class T, class Weight, int rows, int vectors>
HWY_NOINLINE void tile_loop(const Tile& tile) {
  using D = hn::ScalableTag<T>;
  constexpr Index width = vectors * lanes_of<D>;
  constexpr int unroll = 4;
  // A multiply-add takes four cycles and two start in each, so a small tile keeps separate sums for successive steps.
  constexpr int chains = rows * vectors <= 2 ? 4 : (rows * vectors <= 6 ? 2 : 1);
  // A single row is bound by its loads, so prefetches would only slow it.
  constexpr bool prefetches = rows > 1;

  std::array<const T*, rows> a;
  RUNNEL_UNROLL for (int row = 0; row < rows; ++row) a[row] = static_cast<const T*>(tile.rows[row]);
  const auto* weights = static_cast<const Weight*>(tile.weights);
  PrefetchCursor prefetch_weights = tile.prefetch_weights;
  PrefetchCursor prefetch_rows = tile.prefetch_rows;

  const auto last = lanes_without(D(), tile.spare_lanes);
  const Index columns = tile.panels * width;

  for (Index column = 0, corner = 0, repeats = tile.repeats;;) {
    Sums<D, rows, vectors> sums[chains];  // the constructor of a std::array would be an implicit one
    RUNNEL_UNROLL for (int chain = 0; chain < chains; ++chain) sums[chain].clear();
    for (const Segment& segment : tile.segments) {
      Index k = segment.offset;
      const Index end = k + segment.length;
      for (; k <= end - unroll;
           k += unroll, weights += unroll * width, optimization_barrier(k), optimization_barrier(weights)) {
        if constexpr (prefetches) {
          // Half as much as it reads, so that two tiles bring in the next block of weights.
          prefetch_weights.prefetch<unroll * width * sizeof(Weight) / 2>();
          prefetch_rows.prefetch<1>();
        }
        RUNNEL_UNROLL for (int i = 0; i < unroll; ++i) {
          tile_step(sums[i % chains], a.data(), k + i, weights + i * width);
        }
      }
      for (; k < end; ++k, weights += width, optimization_barrier(k)) tile_step(sums[0], a.data(), k, weights);
    }
    auto& total = sums[0];
    RUNNEL_UNROLL for (int chain = 1; chain < chains; ++chain) {
      RUNNEL_UNROLL for (int i = 0; i < rows * vectors; ++i) total.at[i] = hn::Add(total.at[i], sums[chain].at[i]);
    }
    const Index position = corner + column;
    T* const output = static_cast<T*>(tile.output) + position;
    if (tile.accumulates) total.add(output, tile.output_stride, last);
    total.apply_epilogue(tile.epilogue, column, position, tile.output_stride, last);
    total.store(output, tile.output_stride, last);
    if (prefetches && tile.next_output != 0) {
      prefetch_tile<D, rows, vectors>(output, tile.next_output, tile.output_stride);
      if (tile.epilogue.residual != nullptr)
        prefetch_tile<D, rows, vectors>(tile.epilogue.residual + position, tile.next_output, tile.output_stride);
    }
    if ((column += width) < columns) continue;
    if (--repeats == 0) return;
    column = 0;
    corner += rows * tile.output_stride;
    weights = static_cast<const Weight*>(tile.weights);
    RUNNEL_UNROLL for (int row = 0; row < rows; ++row) a[row] += tile.repeat_step;
  }
}

template <class T, class Weight, int vectors>
HWY_NOINLINE void each_row_of_tile(Tile tile, int rows) {
  for (int row = 0; row < rows; ++row, tile.output = static_cast<T*>(tile.output) + tile.output_stride) {
    tile.rows[0] = tile.rows[row];
    tile_loop<T, Weight, 1, vectors>(tile);
    if (tile.epilogue.residual != nullptr && row + 1 < rows) tile.epilogue.residual += tile.output_stride;
  }
}

template <class T, class Weight, int rows, int vectors>
void tile_loop_by_rows(const Tile& tile) {
  each_row_of_tile<T, Weight, vectors>(tile, rows);
}

/// `pack_strip`, with whole vectors where the matrix is row-major and fills the panel.
template <class T>
void pack_strip_in_vectors(const PanelStrip& strip, const void* matrix, void* packed) {
  using D = hn::ScalableTag<T>;
  constexpr Index width = panel_vectors * lanes_of<D>;
  if (strip.column_stride != 1 || strip.columns != width) return pack_strip<T>(strip, matrix, packed);
  for (Index k = 0, depth = strip.depth, stride = strip.depth_stride; k < depth; ++k) {
    Sums<D, 1, panel_vectors> line;
    line.load(static_cast<const T*>(matrix) + k * stride, 0);
    line.store(static_cast<T*>(packed) + k * width, 0);
  }
}
