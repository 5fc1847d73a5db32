// The microkernel of GEMMs on complex numbers. A vector holds the real and imaginary parts of some weights in turn. It
// is multiplied by each part of the left operand into sums of its own, and the two are combined only at the end.

template <class T, int rows, int vectors>
HWY_NOINLINE void complex_tile_loop(const Tile& tile) {
  using D = hn::ScalableTag<T>;
  constexpr Index width = vectors * lanes_of<D>;  // in parts
  const auto* weights = static_cast<const T*>(tile.weights);
  for (Index column = 0; column < tile.panels * width; column += width) {
    Sums<D, rows, vectors> by_real;
    Sums<D, rows, vectors> by_imaginary;
    by_real.clear();
    by_imaginary.clear();
    for (const Segment& segment : tile.segments) {
      for (Index k = segment.offset, end = k + segment.length; k < end; ++k, weights += width) {
        Sums<D, 1, vectors> b;
        b.load(weights, 0);
        RUNNEL_UNROLL for (int i = 0; i < rows * vectors; ++i) {
          const T* const x = static_cast<const T*>(tile.rows[i / vectors]) + 2 * k;
          by_real.at[i] = hn::MulAdd(hn::Set(D(), x[0]), b.at[i % vectors], by_real.at[i]);
          by_imaginary.at[i] = hn::MulAdd(hn::Set(D(), x[1]), b.at[i % vectors], by_imaginary.at[i]);
        }
      }
    }
    RUNNEL_UNROLL for (int i = 0; i < rows * vectors; ++i) {
      const auto swapped = hn::Reverse2(D(), by_imaginary.at[i]);
      by_real.at[i] = hn::OddEven(hn::Add(by_real.at[i], swapped), hn::Sub(by_real.at[i], swapped));
    }
    T* const output = static_cast<T*>(tile.output) + column;
    if (tile.accumulates) by_real.add(output, 2 * tile.output_stride);
    by_real.store(output, 2 * tile.output_stride);
  }
}
