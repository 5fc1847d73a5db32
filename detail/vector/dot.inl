// The microkernel for one or two columns, whose vectors lie along the depth. A panel is a single column.

template <class T>
HWY_INLINE T dot_product(const T* x, const T* y, Index count) {
  using D = hn::ScalableTag<T>;
  constexpr int chains = 4;
  const D d;
  Sums<D, 1, chains> sums;
  sums.clear();
  Index k = 0;
  // The barriers keep the compiler from unrolling these loops, which would gain nothing.
  for (; k + chains * lanes_of<D> <= count; optimization_barrier(k)) {
    RUNNEL_UNROLL for (int i = 0; i < chains; ++i, k += lanes_of<D>) sums.at[i] =
        hn::MulAdd(hn::LoadU(d, x + k), hn::LoadU(d, y + k), sums.at[i]);
  }
  auto total = hn::Add(hn::Add(sums.at[0], sums.at[1]), hn::Add(sums.at[2], sums.at[3]));

  for (; k + lanes_of<D> <= count; k += lanes_of<D>, optimization_barrier(k))
    total = hn::MulAdd(hn::LoadU(d, x + k), hn::LoadU(d, y + k), total);
  T sum = hn::GetLane(hn::SumOfLanes(d, total));
  for (; k < count; ++k, optimization_barrier(k)) sum += x[k] * y[k];
  return sum;
}

template <class T>
HWY_NOINLINE void dot_rows(const Tile& tile, int rows) {
  using D = hn::CappedTag<T, 1>;
  for (int row = 0; row < rows; ++row, optimization_barrier(row)) {
    const auto* weights = static_cast<const T*>(tile.weights);
    for (Index column = 0; column < tile.panels; ++column, optimization_barrier(column)) {
      T sum = 0;
      for (const auto [offset, length] : tile.segments) {
        sum += dot_product(static_cast<const T*>(tile.rows[row]) + offset, weights, length);
        weights += length;
      }
      const Index position = row * tile.output_stride + column;
      Sums<D, 1, 1> result;
      result.at[0] = hn::Set(D(), sum);
      if (tile.accumulates) result.add(static_cast<T*>(tile.output) + position, 0);
      result.apply_epilogue(tile.epilogue, column, position, 0);
      result.store(static_cast<T*>(tile.output) + position, 0);
    }
  }
}

template <class T, int rows>
void dot_loop(const Tile& tile) {
  dot_rows<T>(tile, rows);
}
