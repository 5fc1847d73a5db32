// The loops that dequantise weights: by themselves, and in a microkernel.

template <class Byte>
void dequantizing_loop(const void* from, float* __restrict to, Index count, float before, float scale, float after) {
  for (Index i = 0; i < count; ++i)
    to[i] = (static_cast<float>(static_cast<const Byte*>(from)[i]) + before) * scale + after;
}

/// One of the three numbers of each column of a vector.
template <class D>
HWY_INLINE hn::Vec<D> table_entry(D d, const float* table, Index column, Index number) {
  constexpr Index width = dequantization_columns;
  return hn::Load(d, table + (column / width * 3 + number) * width + column % width);
}

/// One vector of a panel.
template <Dequantizing method, class D, class Weight>
HWY_INLINE hn::Vec<D> dequantize(D d, const Weight* weights, const float* table, Index column) {
  const auto integers = hn::PromoteTo(hn::RebindToSigned<D>(), hn::LoadU(hn::Rebind<Weight, D>(), weights + column));
  const auto first = table_entry(d, table, column, 0);
  const auto second = table_entry(d, table, column, 1);
  if constexpr (method == Dequantizing::by_exponent) {
    return hn::Sub(hn::Xor(hn::BitCast(d, integers), first), second);
  } else {
    return hn::Add(hn::Mul(hn::Add(hn::ConvertTo(d, integers), first), second), table_entry(d, table, column, 2));
  }
}

template <class Weight, Dequantizing method, int rows, int vectors>
HWY_NOINLINE void dequantizing_tile_loop(const Tile& tile) {
  using D = hn::ScalableTag<float>;
  constexpr Index width = vectors * lanes_of<D>;
  std::array<const float*, rows> a;
  RUNNEL_UNROLL for (int row = 0; row < rows; ++row) a[row] = static_cast<const float*>(tile.rows[row]);
  const auto* weights = static_cast<const Weight*>(tile.weights);

  for (Index column = 0; column < tile.panels * width; column += width) {
    const float* table = tile.dequantization + 3 * column;
    Sums<D, rows, vectors> sums;
    sums.clear();
    for (const Segment& segment : tile.segments) {
      for (Index k = segment.offset, end = k + segment.length; k < end; ++k, weights += width) {
        // A tall tile has no registers to spare for the table, so the compiler must not hoist its loads.
        if constexpr (rows > 2) asm volatile("" : "+r"(table));
        constexpr std::uintptr_t ahead = 2048;
        PrefetchCursor{PrefetchCursor::at(weights).address + ahead, 0}.prefetch<1>();
        Sums<D, 1, vectors> b;
        RUNNEL_UNROLL for (int v = 0; v < vectors; ++v) {
          b.at[v] = dequantize<method>(D(), weights, table, v * lanes_of<D>);
        }
        RUNNEL_UNROLL for (int row = 0; row < rows; ++row) {
          const auto x = hn::Set(D(), a[row][k]);
          RUNNEL_UNROLL for (int v = 0; v < vectors; ++v) accumulate(sums.at[row * vectors + v], x, b.at[v]);
        }
      }
    }
    if constexpr (method == Dequantizing::by_exponent) {
      RUNNEL_UNROLL for (int i = 0; i < rows * vectors; ++i) {
        sums.at[i] = hn::Mul(sums.at[i], table_entry(D(), table, i % vectors * lanes_of<D>, 2));
      }
    }
    float* const output = static_cast<float*>(tile.output) + column;
    if (tile.accumulates) sums.add(output, tile.output_stride);
    sums.apply_epilogue(tile.epilogue, column, column, tile.output_stride);
    sums.store(output, tile.output_stride);
  }
}
