// Dot products on words. Each multiplies a 32-bit word of a row, which holds a group of steps of depth, by the same
// group in each column. A `Dot` has the types of a word's parts and of a weight, and loads and multiplies one vector of
// groups.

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
