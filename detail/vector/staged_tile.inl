// The microkernels on int8 weights and on bfloat16. Each works in three stages, through buffers that stay in the L1
// cache. It copies the rows of a few tiles into the form that its dot product takes, multiplies them by a panel, and
// finishes the sums. So only the short middle stage is compiled for each size of tile.

inline constexpr Index staged_tiles = 8;
inline constexpr Index staged_rows = staged_tiles * max_tile_rows;
/// Several tiles are staged together if they take no more than this, which leaves room in the L1 cache.
inline constexpr Index cached_staged_bytes = Index{15} * 1024;
/// One deep tile may take this much, since reading it from the L2 cache is faster than staging it again for each panel.
inline constexpr Index staged_bytes = Index{54} * 1024;

/// Staged rows, in whole tiles, times one panel.
template <class Dot>
struct DotBlock {
  const typename Dot::Part* parts;
  Index pitch;
  Index tiles;
  Index depth;
  const typename Dot::Weight* weights;
  Index weights_step;          // from one group of depth to the next
  const std::int32_t* starts;  // of each column's sums; null to add to those that are there
  std::int32_t* sums;
  PrefetchCursor* prefetch;
};

template <class Dot>
using DotLoop = void (*)(const DotBlock<Dot>&);

template <class Dot, int rows, int vectors>
HWY_NOINLINE void dot_tiles(const DotBlock<Dot>& block) {
  constexpr Index group = group_of<Dot>;
  const Index pitch = block.pitch;
  const Index weights_step = block.weights_step;
  PrefetchCursor prefetch = *block.prefetch;
  for (Index tile = 0; tile < block.tiles; ++tile) {
    std::int32_t* const results = block.sums + tile * rows * sums_pitch;
    Sums<WordTag, rows, vectors> sums;
    block.starts != nullptr ? sums.load(block.starts, 0) : sums.load(results, sums_pitch);
    const auto* parts = block.parts + tile * rows * pitch;
    const auto* weights = block.weights;
    for (const auto* const end = parts + block.depth; parts < end; parts += group, weights += weights_step) {
      if constexpr (rows > 1) prefetch.template prefetch<vectors * byte_lanes / 2>();
      Sums<WordTag, 1, vectors> b;
      RUNNEL_UNROLL for (int v = 0; v < vectors; ++v) b.at[v] = Dot::load(weights + v * group * word_lanes);
      RUNNEL_UNROLL for (int row = 0; row < rows; ++row) {
        std::int32_t word = 0;
        std::memcpy(&word, parts + row * pitch, sizeof(word));
        const Words x = hn::Set(WordTag(), word);
        RUNNEL_UNROLL for (int v = 0; v < vectors; ++v) Dot::add(sums.at[row * vectors + v], x, b.at[v]);
      }
    }
    sums.store(results, sums_pitch);
  }
  *block.prefetch = prefetch;
}

/// All the stages of one call of a microkernel.
template <class Types, class Dot>
class StagedTile {
 public:
  HWY_INLINE StagedTile(const Tile& tile, Index rows, Index vectors, DotLoop<Dot> dot, DotLoop<Dot> narrowest_dot)
      : tile_(tile), height_(rows), vectors_(vectors), dot_(dot), narrowest_dot_(narrowest_dot) {
    for (const Segment& segment : tile.segments) depth_ += round_up(segment.length, group);
    pitch_ = std::min(depth_, capacity / max_tile_rows);
    are_dense_ = are_rows_dense();
    prefetch_.step = prefetch_.step * group / 4;  // the cursor is made for four steps of depth at a time
  }

  HWY_INLINE void run() {
    const Index most =
        std::clamp<Index>(cached_staged_bytes / sizeof(Part) / std::max<Index>(height_ * pitch_, 1), 1, staged_tiles);
    for (Index first = 0; first < tile_.repeats; first += most) {
      find_rows(first, std::min(most, tile_.repeats - first));
      for (Index panel = 0; panel < tile_.panels; ++panel) {
        const Index column = panel * vectors_ * word_lanes;
        multiply(column);
        finish({sums_.data(), tiles_ * height_, vectors_, column, first * height_ * tile_.output_stride + column});
      }
    }
  }

 private:
  using Part = typename Dot::Part;
  using Weight = typename Dot::Weight;
  using Input = std::conditional_t<sizeof(typename Types::Input) == 1, std::uint8_t, typename Types::Input>;

  static constexpr bool requantizes = std::same_as<Types, RequantizingTypes>;
  static constexpr bool has_zero_points = requantizes || std::same_as<Types, ByteProductTypes>;
  static constexpr bool has_wide_sums = std::same_as<Types, Int16Types>;
  static constexpr bool has_row_scales = std::same_as<Types, DynamicInt8Types>;
  static constexpr Index group = group_of<Dot>;
  static constexpr Index capacity = staged_bytes / sizeof(Part);

  /// Whether each row follows the one before, with no gap, as it will when it is staged.
  HWY_INLINE bool are_rows_dense() const {
    bool are_dense = pitch_ == depth_ && tile_.segments.size() == 1 && tile_.segments[0].length == depth_ &&
                     (tile_.repeats == 1 || tile_.repeat_step == height_ * depth_);
    for (Index i = 1; i < height_; ++i) are_dense = are_dense && row(i) - row(i - 1) == depth_;
    return are_dense;
  }

  HWY_INLINE const Input* row(Index i) const { return static_cast<const Input*>(tile_.rows[i]); }

  HWY_INLINE void find_rows(Index first_tile, Index tiles) {
    tiles_ = tiles;
    rows_[0] = row(0) + first_tile * tile_.repeat_step;
    if (are_dense_ && !has_row_scales) return;
    for (Index i = 0, next = 0; i < tiles; ++i) {
      for (Index j = 0; j < height_; ++j, ++next) {
        rows_[next] = row(j) + (first_tile + i) * tile_.repeat_step;
        if constexpr (has_row_scales) row_scales_[next] = tile_.rescaling->scale_of_row(*tile_.call, rows_[next]);
      }
    }
  }

  HWY_INLINE void stage(Index first) {
    const auto flip =
        static_cast<std::uint8_t>((has_zero_points ? tile_.rescaling->input_flip : 0) ^ input_offset_of<Dot>);
    const Index rows = tiles_ * height_;
    if (!are_dense_)
      return stage_depth<Dot, Input>({rows_.data(), rows_.data() + rows}, tile_.segments, first, pitch_, parts_.data(),
                                     flip);
    const Segment all{tile_.segments[0].offset, rows * depth_};
    stage_depth<Dot, Input>({rows_.data(), 1}, {&all, 1}, 0, all.length, parts_.data(), flip);
  }

  /// With `x` and `w` as the dot product takes them, and `a` and `b` for their zero points, the sum of `(x - a) * (w -
  /// b)` is that of `x * w`, less `a` times that of `w - b`, less `b` times that of `x`. This is the second term.
  HWY_INLINE void find_starts(Index column, std::int32_t* starts) const {
    if constexpr (!has_zero_points && !has_row_scales) {
      std::fill_n(starts, sums_pitch, 0);
    } else {
      const Rescaling& rescaling = *tile_.rescaling;
      const std::int32_t* const sums = rescaling.sums_from(*tile_.call, tile_.matrix, tile_.column + column);
      const Words zero_point = hn::Set(WordTag(), rescaling.input_zero_point + input_offset_of<Dot>);
      const Index first = tile_.matrix * rescaling.matrix_step + tile_.column + column;
      for (Index i = 0; i < vectors_ * word_lanes; i += word_lanes) {
        const Words bias = requantizes ? hn::LoadU(WordTag(), &rescaling.bias[first + i]) : hn::Zero(WordTag());
        hn::Store(hn::Sub(bias, hn::Mul(zero_point, hn::LoadU(WordTag(), sums + i))), WordTag(), starts + i);
      }
    }
  }

  /// A depth that is too long for the buffer is staged in parts, and so again for each panel.
  HWY_INLINE void multiply(Index column) {
    alignas(Buffer::alignment) std::array<std::int32_t, sums_pitch> starts;
    find_starts(column, starts.data());
    const Index width = vectors_ * word_lanes;
    const auto* const weights = static_cast<const Weight*>(tile_.weights) + column * depth_;
    Index done = 0;
    do {
      const Index depth = std::min(pitch_, depth_ - done);
      if (column == 0 || pitch_ < depth_) {
        stage(done);
        if (has_weight_zero_point()) sum_rows(depth, done > 0);
      }
      const DotBlock<Dot> block{parts_.data(),
                                pitch_,
                                tiles_,
                                depth,
                                weights + done * width,
                                group * width,
                                done == 0 || has_wide_sums ? starts.data() : nullptr,
                                sums_.data(),
                                &prefetch_};
      if constexpr (has_wide_sums) {
        multiply_in_parts(block, column, done);
      } else {
        dot_(block);
      }
    } while ((done += pitch_) < depth_);
  }

  /// Products of int16 would overflow an int32 after 511 steps, so the sums of each part of the depth are set aside
  /// before the next.
  HWY_INLINE void multiply_in_parts(DotBlock<Dot> block, Index column, Index done) {
    constexpr Index most_depth = 448;
    const Index end = done + block.depth;
    do {
      if (done > 0) set_sums_aside(column);
      block.depth = std::min(most_depth, end - done);
      dot_(block);
      block.parts += block.depth;
      block.weights += block.depth / group * block.weights_step;
    } while ((done += block.depth) < end);
  }

  HWY_INLINE void set_sums_aside(Index column) {
    const Rescaling& rescaling = *tile_.rescaling;
    const double* const bias = &rescaling.wide_bias[tile_.matrix * rescaling.matrix_step + tile_.column + column];
    for (Index row = 0; row < tiles_ * height_; ++row) {
      double* const totals = &earlier_sums_[row * sums_pitch];
      const double* const starts = has_earlier_sums_ ? totals : bias;
      for (Index i = 0; i < vectors_ * word_lanes; ++i) totals[i] = starts[i] + sums_[row * sums_pitch + i];
    }
    has_earlier_sums_ = true;
  }

  HWY_INLINE bool has_weight_zero_point() const { return has_zero_points && tile_.rescaling->weight_zero_point != 0; }

  /// The third term, as a product by weights that are all the zero point.
  HWY_INLINE void sum_rows([[maybe_unused]] Index depth, [[maybe_unused]] bool continues) {
    if constexpr (has_zero_points) {
      std::array<Weight, byte_lanes> weights;
      weights.fill(static_cast<Weight>(tile_.rescaling->weight_zero_point));
      const std::array<std::int32_t, word_lanes> zeros{};
      PrefetchCursor idle = PrefetchCursor::at(zeros.data());
      narrowest_dot_({parts_.data(), pitch_, tiles_, depth, weights.data(), 0, continues ? nullptr : zeros.data(),
                      row_terms_.data(), &idle});
    }
  }

  HWY_INLINE void finish(const PanelSums& panel) {
    if constexpr (has_zero_points) {
      for (Index row = 0; has_weight_zero_point() && row < panel.rows; ++row) {
        const Words term = hn::Load(WordTag(), &row_terms_[row * sums_pitch]);
        for (Index i = row * sums_pitch; i < row * sums_pitch + vectors_ * word_lanes; i += word_lanes) {
          hn::Store(hn::Sub(hn::Load(WordTag(), &sums_[i]), term), WordTag(), &sums_[i]);
        }
      }
      requantizes ? finish_as_bytes(tile_, panel) : finish_as_words(tile_, panel);
    } else if constexpr (has_wide_sums) {
      finish_as_int16(tile_, panel, std::exchange(has_earlier_sums_, false) ? earlier_sums_.data() : nullptr);
    } else if (!has_row_scales && tile_.rescaling != nullptr) {
      tile_.rescaling->finish(tile_, {reinterpret_cast<float*>(sums_.data()), sums_pitch, panel.rows,
                                      vectors_ * word_lanes - tile_.spare_lanes, panel.column, panel.position});
    } else {
      constexpr auto loops = []<int... i>(std::integer_sequence<int, i...>) {
        return std::array{&finish_as_floats<i + 1>...};
      }(std::make_integer_sequence<int, panel_vectors>());
      loops[vectors_ - 1](tile_, panel, has_row_scales ? row_scales_.data() : nullptr);
    }
  }

  alignas(Buffer::alignment) std::array<Part, capacity> parts_;
  alignas(Buffer::alignment) std::array<std::int32_t, staged_rows * sums_pitch> sums_;
  alignas(Buffer::alignment) std::array<std::int32_t, has_zero_points ? staged_rows * sums_pitch : 0> row_terms_;
  std::array<double, has_wide_sums ? staged_rows * sums_pitch : 0> earlier_sums_;
  std::array<const Input*, staged_rows> rows_;
  std::array<RunScale, has_row_scales ? staged_rows : 0> row_scales_;
  const Tile& tile_;
  Index height_;  // of one tile
  Index vectors_;
  DotLoop<Dot> dot_;
  DotLoop<Dot> narrowest_dot_;
  PrefetchCursor prefetch_ = tile_.prefetch_weights;
  Index depth_ = 0;  // as it is packed
  Index pitch_;      // from one staged row to the next
  bool are_dense_;
  bool has_earlier_sums_ = false;
  Index tiles_ = 0;  // that are staged
};

template <class Types, class Dot>
HWY_NOINLINE void run_staged_tile(const Tile& tile, Index rows, Index vectors, DotLoop<Dot> dot,
                                  DotLoop<Dot> narrowest) {
  StagedTile<Types, Dot>(tile, rows, vectors, dot, narrowest).run();
}

template <class Types, class Dot, int rows, int vectors>
void staged_tile_loop(const Tile& tile) {
  run_staged_tile<Types, Dot>(tile, rows, vectors, &dot_tiles<Dot, rows, vectors>, &dot_tiles<Dot, rows, 1>);
}
