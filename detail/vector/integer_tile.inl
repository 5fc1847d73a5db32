// The microkernels of GEMMs that add in int32. They are exact, and wrap around as the portable one does.
//
// Each multiplies a 32-bit word of a row, which holds a group of steps of depth, by the same group in each column. A
// `Dot` says how: it has the types of a word's parts and of a weight, and loads and multiplies one vector of groups.

using WordTag = hn::ScalableTag<std::int32_t>;
using Words = hn::Vec<WordTag>;

/// One int32 at a time.
struct WordDot {
  using Part = std::int32_t;
  using Weight = std::int32_t;
  static constexpr std::int32_t weight_offset = 0;

  static HWY_INLINE Words load(const Weight* weights) { return hn::LoadU(WordTag(), weights); }
  static HWY_INLINE void add(Words& sum, Words word, Words weights) { sum = hn::Add(sum, hn::Mul(word, weights)); }
};

/// Two bytes at a time, widened to 16 bits. The instruction that multiplies bytes as they are would saturate.
template <class B>
struct PairDot {
  using Part = std::int16_t;
  using Weight = B;
  static constexpr std::int32_t weight_offset = 0;

  static HWY_INLINE Words load(const Weight* weights) {
    using Pairs = hn::Repartition<std::int16_t, WordTag>;
    return hn::BitCast(WordTag(), hn::PromoteTo(Pairs(), hn::LoadU(hn::Rebind<B, Pairs>(), weights)));
  }
  template <class V>
  static HWY_INLINE void add(V& sum, V word, V weights) {
    const hn::Repartition<std::int16_t, hn::DFromV<V>> pairs;
    V unused = sum;  // on x86, all of the result goes to the first sum
    sum = hn::ReorderWidenMulAccumulate(WordTag(), hn::BitCast(pairs, word), hn::BitCast(pairs, weights), sum, unused);
  }
};

/// Four bytes at a time, by VNNI. That multiplies unsigned bytes by signed ones, so if both operands are of one kind,
/// the weights are moved by 128 into the other.
template <class A, class B>
struct QuadDot {
  using Part = A;
  using Weight = B;
  /// What must be added to a loaded weight to give the true one.
  static constexpr std::int32_t weight_offset = !std::same_as<A, B> ? 0 : (std::is_signed_v<B> ? -128 : 128);

  static HWY_INLINE Words load(const Weight* weights) {
    const hn::Repartition<B, WordTag> bytes;
    const auto loaded = hn::LoadU(bytes, weights);
    return hn::BitCast(WordTag(), weight_offset == 0 ? loaded : hn::Xor(loaded, hn::Set(bytes, static_cast<B>(128))));
  }
  /// It is written as assembly, so that the set's other loops need not ask for VNNI.
  template <class V>
  static HWY_INLINE void add([[maybe_unused]] V& sum, [[maybe_unused]] V word, [[maybe_unused]] V weights) {
#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3
    auto raw = sum.raw;
    const auto positive = (std::is_signed_v<A> ? weights : word).raw;
    const auto either = (std::is_signed_v<A> ? word : weights).raw;
#if HWY_TARGET == HWY_AVX3
    asm volatile("vpdpbusd {%2, %1, %0|%0, %1, %2}" : "+v"(raw) : "v"(positive), "v"(either));
#else
    asm volatile("%{vex%} vpdpbusd {%2, %1, %0|%0, %1, %2}" : "+x"(raw) : "x"(positive), "x"(either));
#endif
    sum = V{raw};
#endif
  }
};

template <class Dot>
inline constexpr Index group_of = sizeof(std::int32_t) / sizeof(typename Dot::Part);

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

/// `pack_grouped_strip`, with loops that the compiler can vectorise where the matrix is dense along either axis. That
/// matters for weights that change, which are packed in each run.
template <class T, Index group>
void pack_groups_in_vectors(const PanelStrip& shared, const void* matrix, void* packed) {
  const auto [depth, columns, width, its_group, depth_stride, column_stride] = shared;
  if (depth % group != 0 || (column_stride != 1 && depth_stride != 1)) {
    return pack_grouped_strip<T>(shared, matrix, packed);
  }
  for (Index k = 0; k < depth; k += group) {
    const T* __restrict const from = static_cast<const T*>(matrix) + k * depth_stride;
    T* __restrict const to = static_cast<T*>(packed) + k * width;
    if (column_stride == 1) {
      for (Index i = 0; i < columns; ++i) {
        RUNNEL_UNROLL for (Index j = 0; j < group; ++j) to[i * group + j] = from[j * depth_stride + i];
      }
    } else {
      for (Index i = 0; i < columns; ++i) std::memcpy(to + i * group, from + i * column_stride, group * sizeof(T));
    }
    std::fill(to + columns * group, to + width * group, T{});
  }
}
