// The dot products of quantised layers and of bfloat16. Each multiplies a 32-bit word of a row, which holds a group of
// steps of depth, by the same group in each column. A `Dot` has the types of a word's parts and of a weight, and loads
// and multiplies one vector of groups.
//
// An instruction that not every processor of the set has is written as assembly, so that the set's other loops need not
// ask for it. Arm's assemblers refuse those unless the whole file is for them, so there they are encoded from the
// numbers of their registers.

HWY_INLINE Words load_words(const std::int8_t* bytes) {
  return hn::BitCast(WordTag(), hn::LoadU(hn::Repartition<std::int8_t, WordTag>(), bytes));
}

/// One step at a time, widened to 32 bits.
struct SingleDot {
  using Part = std::int32_t;
  using Weight = std::int8_t;

  static HWY_INLINE Words load(const Weight* weights) {
    return hn::PromoteTo(WordTag(), hn::LoadU(hn::Rebind<Weight, WordTag>(), weights));
  }
  static HWY_INLINE void add(Words& sum, Words word, Words weights) { sum = hn::Add(sum, hn::Mul(word, weights)); }
};

/// Two steps at a time, widened to 16 bits, on x86. Its instruction that multiplies bytes as they are would saturate.
struct PairDot {
  using Part = std::int16_t;
  using Weight = std::int8_t;

  static HWY_INLINE Words load(const Weight* weights) {
    using Pairs = hn::Repartition<std::int16_t, WordTag>;
    return hn::BitCast(WordTag(), hn::PromoteTo(Pairs(), hn::LoadU(hn::Rebind<Weight, Pairs>(), weights)));
  }
  static HWY_INLINE void add(Words& sum, Words word, Words weights) {
    const hn::Repartition<std::int16_t, WordTag> pairs;
    Words unused = sum;  // on x86, all of the result goes to the first sum
    sum = hn::ReorderWidenMulAccumulate(WordTag(), hn::BitCast(pairs, word), hn::BitCast(pairs, weights), sum, unused);
  }
};

#if HWY_ARCH_ARM_A64
#define RUNNEL_ENCODED(bits)                                                                       \
  ".ifndef .Lrunnel_v0\n"                                                                          \
  ".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n" \
  ".equ .Lrunnel_v\\n, \\n\n.endr\n.endif\n.inst " bits

/// Four signed bytes at a time, by SDOT.
struct NativeQuadDot {
  using Part = std::int8_t;
  using Weight = std::int8_t;

  static HWY_INLINE Words load(const Weight* weights) { return load_words(weights); }

  static HWY_INLINE void add(Words& sum, Words word, Words weights) {
    auto raw = sum.raw;
    asm volatile(RUNNEL_ENCODED("0x4e809400 | .Lrunnel_%0 | (.Lrunnel_%1 << 5) | (.Lrunnel_%2 << 16)")
                 : "+w"(raw)
                 : "w"(word.raw), "w"(weights.raw));
    sum = Words(raw);
  }
};

#else
/// Four bytes at a time, by VNNI, which multiplies unsigned bytes by signed ones.
struct NativeQuadDot {
  using Part = std::uint8_t;
  using Weight = std::int8_t;

  static HWY_INLINE Words load(const Weight* weights) { return load_words(weights); }
  static HWY_INLINE void add(Words& sum, Words word, Words weights) {
    auto raw = sum.raw;
#if HWY_TARGET == HWY_AVX3
    asm volatile("vpdpbusd {%2, %1, %0|%0, %1, %2}" : "+v"(raw) : "v"(word.raw), "v"(weights.raw));
#else
    asm volatile("%{vex%} vpdpbusd {%2, %1, %0|%0, %1, %2}" : "+x"(raw) : "x"(word.raw), "x"(weights.raw));
#endif
    sum = Words{raw};
  }
};

/// Four signed bytes at a time on a processor with no instruction for that: first the even bytes, then the odd ones.
struct SplitQuadDot {
  using Part = std::int8_t;

  static HWY_INLINE void add(Words& sum, Words word, Words weights) {
    const hn::Repartition<std::int16_t, WordTag> pairs;
    const auto odd = [&](Words bytes)
                         HWY_ATTR { return hn::BitCast(WordTag(), hn::ShiftRight<8>(hn::BitCast(pairs, bytes))); };
    PairDot::add(sum, odd(hn::ShiftLeft<8>(word)), odd(hn::ShiftLeft<8>(weights)));
    PairDot::add(sum, odd(word), odd(weights));
  }
};
#endif

#if HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM_A64
/// Two bfloat16 at a time. Its sums are float32, though they are held as words.
struct BFloat16Dot {
  using Part = BFloat16;
  using Weight = BFloat16;

  static HWY_INLINE Words load(const Weight* weights) {
    return hn::BitCast(WordTag(), hn::LoadU(hn::Repartition<std::uint16_t, WordTag>(), &weights->bits));
  }

  static HWY_INLINE void add(Words& sum, Words word, Words weights) {
    auto raw = sum.raw;
#if HWY_ARCH_X86
    asm volatile("vdpbf16ps {%2, %1, %0|%0, %1, %2}" : "+v"(raw) : "v"(word.raw), "v"(weights.raw));
#else
    asm volatile(RUNNEL_ENCODED("0x6e40fc00 | .Lrunnel_%0 | (.Lrunnel_%1 << 5) | (.Lrunnel_%2 << 16)")  // BFDOT
                 : "+w"(raw)
                 : "w"(word.raw), "w"(weights.raw));
#endif
    sum = Words{raw};
  }

  /// Rounds a whole vector.
  static HWY_INLINE void round(const float* from, BFloat16* to) {
    const hn::Rebind<std::uint16_t, Wide> halves;
    decltype(hn::Zero(halves).raw) raw;
    const auto floats = hn::LoadU(Wide(), from).raw;
#if HWY_ARCH_X86
    asm volatile("vcvtneps2bf16 {%1, %0|%0, %1}" : "=v"(raw) : "v"(floats));
#else
    asm volatile(RUNNEL_ENCODED("0x0ea16800 | .Lrunnel_%0 | (.Lrunnel_%1 << 5)") : "=w"(raw) : "w"(floats));  // BFCVTN
#endif
    hn::StoreU(hn::Vec<decltype(halves)>{raw}, halves, &to->bits);
  }
};
#endif

#undef RUNNEL_ENCODED

/// What a dot product's parts have been raised by, over the int8 that they stand for.
template <class Dot>
inline constexpr std::int32_t input_offset_of = std::same_as<typename Dot::Part, std::uint8_t> ? 128 : 0;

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
