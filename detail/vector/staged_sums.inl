// The last stage of the microkernels of staged_tile.inl: turning sums into results.

inline constexpr Index sums_pitch = panel_vectors * word_lanes;

/// The sums of some rows by one panel, and where their results go.
struct PanelSums {
  const std::int32_t* sums;
  Index rows;
  Index vectors;
  Index column;    // from the tile's first
  Index position;  // of the first result, from the tile's first
};

inline HWY_NOINLINE void finish_as_bytes(const Tile& tile, const PanelSums& panel) {
  const std::int32_t* const sums = panel.sums;  // these two cannot change, as all else can with each store of bytes
  const Index rows = panel.rows;
  const Rescaling& rescaling = *tile.rescaling;
  const ByteRounder round(rescaling.rounding);
  const float* const scales = &rescaling.scales[tile.matrix * rescaling.matrix_step + tile.column + panel.column];
  std::uint8_t* const output = static_cast<std::uint8_t*>(tile.output) + panel.position;
  const Index stride = tile.output_stride;
  const Index columns = panel.vectors * word_lanes - tile.spare_lanes;
  const auto scaled = [&](Index row, Index column, Floats scale) HWY_ATTR {
    return hn::Mul(hn::ConvertTo(Wide(), hn::Load(WordTag(), sums + row * sums_pitch + column)), scale);
  };
  Quarters steps;
  if (panel_vectors == 4 && panel.vectors == 4) {
    Quarters factors;
    factors.load(scales, 0);
    for (Index row = 0; row < rows; ++row) {
      RUNNEL_UNROLL for (int i = 0; i < 4; ++i) steps.at[i] = scaled(row, i * word_lanes, factors.at[i]);
      store_bytes(round(steps), ByteTag(), output + row * stride, columns);
    }
    return;
  }
  for (Index column = 0; column < columns; column += word_lanes) {
    const Floats factor = hn::LoadU(Wide(), scales + column);
    for (Index row = 0; row < rows; row += 4) {
      RUNNEL_UNROLL for (int i = 0; i < 4; ++i) steps.at[i] = scaled(row + i, column, factor);
      round.store_apart(steps, output + row * stride + column, stride, rows - row, columns - column);
    }
  }
}

inline HWY_NOINLINE void finish_as_words(const Tile& tile, const PanelSums& panel) {
  for (Index row = 0; row < panel.rows; ++row) {
    std::copy_n(panel.sums + row * sums_pitch, panel.vectors * word_lanes - tile.spare_lanes,
                static_cast<std::int32_t*>(tile.output) + panel.position + row * tile.output_stride);
  }
}

/// `earlier` has the bias and the sums of the parts of the depth before the last, or is null if there were none.
inline HWY_NOINLINE void finish_as_int16(const Tile& tile, const PanelSums& panel, const double* earlier) {
  const Rescaling& rescaling = *tile.rescaling;
  const Index first = tile.matrix * rescaling.matrix_step + tile.column + panel.column;
  const Index columns = panel.vectors * word_lanes - tile.spare_lanes;
  const IntegerRounding rounding = rescaling.rounding;
  const float* const scales = &rescaling.scales[first];
  for (Index row = 0; row < panel.rows; ++row) {
    const double* const starts = earlier != nullptr ? earlier + row * sums_pitch : &rescaling.wide_bias[first];
    const std::int32_t* const sums = panel.sums + row * sums_pitch;
    std::int16_t* const output = static_cast<std::int16_t*>(tile.output) + panel.position + row * tile.output_stride;
    for (Index i = 0; i < columns; i += word_lanes) {
      std::array<std::int16_t, word_lanes> last;
      const bool is_whole = i + word_lanes <= columns;
      store_int16_results(starts + i, sums + i, scales + i, rounding, is_whole ? output + i : last.data());
      if (!is_whole) std::copy_n(last.begin(), columns - i, output + i);
    }
  }
}

/// Without `row_scales`, the sums are float32 already.
template <int vectors>
HWY_NOINLINE void finish_as_floats(const Tile& tile, const PanelSums& panel, const RunScale* row_scales) {
  const auto last = lanes_without(Wide(), tile.spare_lanes);
  const EpilogueArgs epilogue = tile.epilogue;
  Sums<WordTag, 1, vectors> column_sums;
  Sums<Wide, 1, vectors> scales;
  column_sums.clear();
  scales.clear();
  if (row_scales != nullptr) {
    column_sums.load(tile.rescaling->sums_from(*tile.call, tile.matrix, tile.column + panel.column), 0);
    scales.load(&tile.rescaling->scales[tile.column + panel.column], 0);
  }
  for (Index row = 0, position = panel.position; row < panel.rows; ++row, position += tile.output_stride) {
    Sums<WordTag, 1, vectors> sums;
    Sums<Wide, 1, vectors> results;
    sums.load(panel.sums + row * sums_pitch, 0);
    float* const output = static_cast<float*>(tile.output) + position;
    if (row_scales != nullptr) {
      const Words zero_point = hn::Set(WordTag(), static_cast<std::int32_t>(row_scales[row].zero_point));
      RUNNEL_UNROLL for (int v = 0; v < vectors; ++v) {
        const Floats exact = hn::ConvertTo(Wide(), hn::Sub(sums.at[v], hn::Mul(zero_point, column_sums.at[v])));
        results.at[v] = rounded(exact * scales.at[v] * hn::Set(Wide(), row_scales[row].scale));
      }
    } else {
      RUNNEL_UNROLL for (int v = 0; v < vectors; ++v) results.at[v] = hn::BitCast(Wide(), sums.at[v]);
    }
    results.apply_epilogue(epilogue, panel.column, position, 0, last);
    results.store(output, 0, last);
  }
}
