// The microkernels of GEMMs whose results are int32. They are exact, and wrap around as the portable one does.

/// The rows of a tile as whole words, for some of its depth. Copying them fills each segment's last group with zeros,
/// and is done once for all the tile's panels.
template <class Part>
struct StagedRows {
  static constexpr Index capacity = 1024 / sizeof(Part);

  alignas(Buffer::alignment) std::array<std::array<Part, capacity>, max_tile_rows> parts;
  std::array<std::int32_t, max_tile_rows> starts;  // of each row's sums
  Index count;                                     // of the parts in each row
};

template <class Dot, int rows, int vectors>
HWY_NOINLINE void integer_panel_loop(const StagedRows<typename Dot::Part>& staged, const typename Dot::Weight* weights,
                                     std::int32_t* output, Index output_stride, bool accumulates) {
  constexpr Index step = group_of<Dot> * lanes_of<WordTag>;
  Sums<WordTag, rows, vectors> sums;
  RUNNEL_UNROLL for (int i = 0; i < rows * vectors; ++i) sums.at[i] = hn::Set(WordTag(), staged.starts[i / vectors]);
  for (Index k = 0; k < staged.count; k += group_of<Dot>, weights += vectors * step) {
    Sums<WordTag, 1, vectors> b;
    RUNNEL_UNROLL for (int v = 0; v < vectors; ++v) b.at[v] = Dot::load(weights + v * step);
    RUNNEL_UNROLL for (int row = 0; row < rows; ++row) {
      std::int32_t word = 0;
      std::memcpy(&word, &staged.parts[row][k], sizeof(word));
      const Words x = hn::Set(WordTag(), word);
      RUNNEL_UNROLL for (int v = 0; v < vectors; ++v) Dot::add(sums.at[row * vectors + v], x, b.at[v]);
    }
  }
  if (accumulates) sums.add(output, output_stride);
  sums.store(output, output_stride);
}

/// Appends `length` elements of each row, from `offset` on.
template <class Dot, class Input>
HWY_INLINE void stage_rows(const Tile& tile, int rows, Index offset, Index length,
                           StagedRows<typename Dot::Part>& staged) {
  const Index padded = round_up(length, group_of<Dot>);
  for (int row = 0; row < rows; ++row) {
    const Input* const from = static_cast<const Input*>(tile.rows[row]) + offset;
    auto* const to = staged.parts[row].data() + staged.count;
    std::int32_t sum = 0;
    for (Index k = 0; k < length; ++k) {
      to[k] = from[k];  // NOLINT(bugprone-signed-char-misuse): it is a number
      if constexpr (Dot::weight_offset != 0) sum += from[k];
    }
    for (Index k = length; k < padded; ++k) to[k] = 0;
    staged.starts[row] += sum * Dot::weight_offset;
  }
  staged.count += padded;
}

template <class Dot, class Input, class PanelLoop>
HWY_NOINLINE void integer_tile(const Tile& tile, int rows, Index width, PanelLoop panel_loop) {
  using Staged = StagedRows<typename Dot::Part>;
  Index packed_depth = 0;
  for (const Segment& segment : tile.segments) packed_depth += round_up(segment.length, group_of<Dot>);
  Staged staged;
  auto segment = tile.segments.begin();
  Index taken = 0;  // of that segment
  Index done = 0;   // of the packed depth
  do {
    staged.starts = {};
    staged.count = 0;
    while (segment != tile.segments.end() && staged.count < Staged::capacity) {
      const Index length = std::min(segment->length - taken, Staged::capacity - staged.count);
      stage_rows<Dot, Input>(tile, rows, segment->offset + taken, length, staged);
      if ((taken += length) < segment->length) continue;
      ++segment;
      taken = 0;
    }
    for (Index panel = 0; panel < tile.panels; ++panel) {
      panel_loop(staged, static_cast<const typename Dot::Weight*>(tile.weights) + (panel * packed_depth + done) * width,
                 static_cast<std::int32_t*>(tile.output) + panel * width, tile.output_stride,
                 tile.accumulates || done > 0);
    }
    done += staged.count;
  } while (done < packed_depth);
}

template <class Dot, class Input, int rows, int vectors>
void integer_tile_loop(const Tile& tile) {
  integer_tile<Dot, Input>(tile, rows, vectors * lanes_of<WordTag>, &integer_panel_loop<Dot, rows, vectors>);
}
