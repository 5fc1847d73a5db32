// The microkernel of GEMMs in int32. It wraps around as the portable one does.

template <int rows, int vectors>
void integer_tile_loop(const Tile& tile) {
  constexpr Index width = vectors * lanes_of<WordTag>;
  const auto* weights = static_cast<const std::int32_t*>(tile.weights);
  for (Index panel = 0; panel < tile.panels; ++panel) {
    Sums<WordTag, rows, vectors> sums;
    sums.clear();
    for (const auto [offset, length] : tile.segments) {
      for (Index k = offset; k < offset + length; ++k, weights += width) {
        Sums<WordTag, 1, vectors> b;
        b.load(weights, 0);
        RUNNEL_UNROLL for (int i = 0; i < rows * vectors; ++i) {
          const Words x = hn::Set(WordTag(), static_cast<const std::int32_t*>(tile.rows[i / vectors])[k]);
          sums.at[i] = hn::Add(sums.at[i], hn::Mul(x, b.at[i % vectors]));
        }
      }
    }
    std::int32_t* const output = static_cast<std::int32_t*>(tile.output) + panel * width;
    if (tile.accumulates) sums.add(output, tile.output_stride);
    sums.store(output, tile.output_stride);
  }
}
