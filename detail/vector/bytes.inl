// Rounding to bytes, and the elementwise loops on them. One vector of bytes is four of floats, its quarters.

using ByteTag = hn::ScalableTag<std::uint8_t>;
using Bytes = hn::Vec<ByteTag>;
using Floats = hn::Vec<Wide>;
using Quarters = Sums<Wide, 1, 4>;

inline constexpr Index byte_lanes = lanes_of<ByteTag>;
inline constexpr Index word_lanes = lanes_of<WordTag>;

/// Only the first `count` bytes need exist.
HWY_INLINE Bytes load_bytes(const std::uint8_t* from, Index count) {
  if (count >= byte_lanes) return hn::LoadU(ByteTag(), from);
#if HWY_TARGET == HWY_AVX3
  return hn::MaskedLoad(hn::FirstN(ByteTag(), count), ByteTag(), from);
#else
  std::array<std::uint8_t, byte_lanes> lanes{};
  std::memcpy(lanes.data(), from, count);
  return hn::LoadU(ByteTag(), lanes.data());
#endif
}

template <class D>
HWY_INLINE void store_bytes(hn::Vec<D> bytes, D d, std::uint8_t* to, Index count) {
  if (count >= lanes_of<D>) return hn::StoreU(bytes, d, to);
#if HWY_TARGET == HWY_AVX3
  hn::BlendedStore(bytes, hn::FirstN(d, count), d, to);
#else
  std::array<std::uint8_t, lanes_of<D>> lanes;
  hn::StoreU(bytes, d, lanes.data());
  std::memcpy(to, lanes.data(), count);
#endif
}

/// x86 packs and interleaves within blocks of 16 bytes. This takes word `i` of every block to quarter `i` of the
/// vector or, as the `inverse`, deals the words of each quarter out among the blocks.
template <bool inverse>
HWY_INLINE Bytes gather_quarters(Bytes bytes) {
  constexpr int blocks = word_lanes / 4;
  if constexpr (blocks == 1) return bytes;
  alignas(Buffer::alignment) static constexpr auto order = [] {
    std::array<std::int32_t, word_lanes> words{};
    for (int i = 0; i < word_lanes; ++i) words[i] = inverse ? i % 4 * blocks + i / 4 : i % blocks * 4 + i / blocks;
    return words;
  }();
  // Without optimisation, calling SetTableIndices would link Highway's library for an assertion.
  const decltype(hn::SetTableIndices(WordTag(), order.data())) indices{hn::Load(WordTag(), order.data()).raw};
  return hn::BitCast(ByteTag(), hn::TableLookupLanes(hn::BitCast(WordTag(), bytes), indices));
}

/// A `IntegerRounding` in registers.
class ByteRounder {
 public:
  HWY_INLINE explicit ByteRounder(const IntegerRounding& rounding)
      : most_(hn::Set(Wide(), static_cast<float>(rounding.high - rounding.zero_point))),
        zero_point_(hn::Set(ShortTag(), static_cast<std::int16_t>(rounding.zero_point + 128))),
        low_(hn::Set(ByteTag(), static_cast<std::uint8_t>(rounding.low + 128))),
        flip_(hn::Set(ByteTag(), static_cast<std::uint8_t>(rounding.flip ^ 0x80U))) {}

  /// The conversions saturate to uint8. Only the upper bound comes before them, since x86 makes the least integer of
  /// any number that is too large.
  HWY_INLINE Bytes operator()(const Quarters& steps) const {
    const auto at = [&](int i) HWY_ATTR { return at_most(steps.at[i], most_).raw; };
#if HWY_TARGET == HWY_AVX3
    const auto pair = [&](int i) HWY_ATTR {
      const auto whole = [&](int j) HWY_ATTR { return _mm512_maskz_cvtps_epi32(0xffff, at(j)); };
      return _mm512_adds_epi16(_mm512_packs_epi32(whole(i), whole(i + 1)), zero_point_.raw);
    };
    const Bytes bytes{_mm512_packus_epi16(pair(0), pair(2))};
#elif HWY_TARGET == HWY_AVX2
    const auto pair = [&](int i) HWY_ATTR {
      return _mm256_adds_epi16(_mm256_packs_epi32(_mm256_cvtps_epi32(at(i)), _mm256_cvtps_epi32(at(i + 1))),
                               zero_point_.raw);
    };
    const Bytes bytes{_mm256_packus_epi16(pair(0), pair(2))};
#else
    const auto pair = [&](int i) HWY_ATTR {
      const auto whole = [&](int j) HWY_ATTR { return vcvtnq_s32_f32(vmaxnmq_f32(at(j), vdupq_n_f32(-256))); };
      return vqaddq_s16(vqmovn_high_s32(vqmovn_s32(whole(i)), whole(i + 1)), zero_point_.raw);
    };
    const Bytes bytes(vqmovun_high_s16(vqmovun_s16(pair(0)), pair(2)));
#endif
    return hn::Xor(hn::Max(gather_quarters<false>(bytes), low_), flip_);
  }

  /// Writes the first `rows` quarters `stride` apart, and of each the first `count` bytes.
  HWY_INLINE void store_apart(const Quarters& steps, std::uint8_t* to, Index stride, Index rows, Index count) const {
    const hn::Rebind<std::uint8_t, WordTag> quarter;
    alignas(Buffer::alignment) std::array<std::uint8_t, byte_lanes> bytes;
    hn::Store((*this)(steps), ByteTag(), bytes.data());
    // Taking the quarters out of the register would compete with the arithmetic, and loading them does not.
    asm("" : "+m"(bytes));
    if (rows >= 4 && count >= word_lanes) {
      RUNNEL_UNROLL for (int i = 0; i < 4; ++i) std::memcpy(to + i * stride, &bytes[i * word_lanes], word_lanes);
      return;
    }
    RUNNEL_UNROLL for (int i = 0; i < 4; ++i) {
      if (i == rows) return;
      store_bytes(hn::LoadU(quarter, &bytes[i * word_lanes]), quarter, to + i * stride, count);
    }
  }

 private:
  using ShortTag = hn::Repartition<std::int16_t, ByteTag>;

  Floats most_;
  hn::Vec<ShortTag> zero_point_;
  Bytes low_;
  Bytes flip_;
};

inline void quantizing_vector_loop(const float* from, std::uint8_t* to, Index count, float scale,
                                   const IntegerRounding& rounding) {
  const ByteRounder round(rounding);
  const Floats factor = hn::Set(Wide(), scale);
  for (Index i = 0; i < count; i += byte_lanes) {
    Quarters steps;
    if (count - i >= byte_lanes) {
      steps.load(from + i, 0);
    } else {
      RUNNEL_UNROLL for (int j = 0; j < 4; ++j) {
        const Index first = std::min(i + j * word_lanes, count);
        steps.at[j] = load_up_to(Wide(), from + first, count - first);
      }
    }
    RUNNEL_UNROLL for (Floats& quarter : steps.at) quarter = hn::Mul(quarter, factor);
    store_bytes(round(steps), ByteTag(), to + i, count - i);
  }
}

inline RunScale spanning_vector_loop(const float* values, Index count) {
  if (count < 2 * word_lanes) return portable_spanning_loop(values, count);
  const Floats zero = hn::Zero(Wide());
  Floats least = zero;
  Floats most = zero;
  Floats zeros = zero;  // a value that is not finite makes it NaN
  for (Index next = 0; next < count; next += 2 * word_lanes) {
    const float* const from = values + std::min(next, count - 2 * word_lanes);
    const Floats x = hn::LoadU(Wide(), from);
    const Floats y = hn::LoadU(Wide(), from + word_lanes);
    least = hn::Min(least, hn::Min(x, y));
    most = hn::Max(most, hn::Max(x, y));
    zeros = hn::MulAdd(hn::Mul(x, zero), y, zeros);
  }
  return RunScale::spanning(hn::GetLane(hn::MinOfLanes(Wide(), least)), hn::GetLane(hn::MaxOfLanes(Wide(), most)),
                            hn::AllFalse(Wide(), hn::IsNaN(zeros)));
}

/// One operand of a `QuantizedArithmetic`, whose bytes are of type `T`.
template <class T>
class ByteOperand {
 public:
  HWY_INLINE ByteOperand(const QuantizedArithmetic& arithmetic, int side)
      : scale_(hn::Set(Wide(), arithmetic.scales[side])),
        zero_point_(hn::Set(Wide(), arithmetic.zero_points[side] + (std::is_signed_v<T> ? 0 : 128))) {}

  /// The values from `i` on of a row that has so many, or else repeats its first.
  HWY_INLINE void load(Quarters& values, const T* row, bool moves, Index i, Index count) const {
    if (!moves) {
      const Floats same = (hn::Set(Wide(), static_cast<float>(*row)) - zero_point_) * scale_;
      RUNNEL_UNROLL for (Floats& quarter : values.at) quarter = same;
      return;
    }
    alignas(Buffer::alignment) std::array<std::uint8_t, byte_lanes> rest;
    const T* from = row + i;
    if (count - i < byte_lanes) {
      hn::Store(load_bytes(reinterpret_cast<const std::uint8_t*>(from), count - i), ByteTag(), rest.data());
      from = reinterpret_cast<const T*>(rest.data());
    }
    RUNNEL_UNROLL for (int j = 0; j < 4; ++j) {
      const Words words = hn::PromoteTo(WordTag(), hn::LoadU(hn::Rebind<T, WordTag>(), from + j * word_lanes));
      values.at[j] = (hn::ConvertTo(Wide(), words) - zero_point_) * scale_;
    }
  }

 private:
  Floats scale_;
  Floats zero_point_;
};

template <QuantizedFunction function>
HWY_INLINE Floats byte_function(Floats x, Floats y) {
  if constexpr (function == QuantizedFunction::add) return x + y;
  if constexpr (function == QuantizedFunction::multiply) return x * y;
  if constexpr (function == QuantizedFunction::squared_difference) return (x - y) * (x - y);
  if constexpr (function == QuantizedFunction::prelu) return hn::IfThenElse(hn::Lt(x, hn::Zero(Wide())), x * y, x);
}

template <class T, QuantizedFunction function>
HWY_NOINLINE void byte_binary_rows(const QuantizedArithmetic& arithmetic, const BinaryBlock block) {
  const ByteRounder round(arithmetic.rounding);
  const ByteOperand<T> left(arithmetic, 0);
  const ByteOperand<T> right(arithmetic, 1);
  for (Index row = 0; row < block.rows; ++row) {
    const T* const x_row = static_cast<const T*>(block.x) + row * block.x_row_stride;
    const T* const y_row = static_cast<const T*>(block.y) + row * block.y_row_stride;
    std::uint8_t* const z_row = static_cast<std::uint8_t*>(block.z) + row * block.columns;
    for (Index i = 0; i < block.columns; i += byte_lanes) {
      Quarters x;
      Quarters y;
      left.load(x, x_row, block.x_moves, i, block.columns);
      right.load(y, y_row, block.y_moves, i, block.columns);
      RUNNEL_UNROLL for (int j = 0; j < 4; ++j) x.at[j] = byte_function<function>(x.at[j], y.at[j]);
      store_bytes(round(x), ByteTag(), z_row + i, block.columns - i);
    }
  }
}

template <class T>
void byte_binary_loop_of(const QuantizedArithmetic& arithmetic, const BinaryBlock& block) {
  using enum QuantizedFunction;
  switch (arithmetic.function) {
    case add: return byte_binary_rows<T, add>(arithmetic, block);
    case multiply: return byte_binary_rows<T, multiply>(arithmetic, block);
    case squared_difference: return byte_binary_rows<T, squared_difference>(arithmetic, block);
    case prelu: return byte_binary_rows<T, prelu>(arithmetic, block);
  }
}

/// Short rows leave their last vectors partly empty. So where each has the same second operand, as with a gate for each
/// channel, several are taken as one, against that operand repeated.
inline void byte_binary_vector_loop(const QuantizedArithmetic& arithmetic, const BinaryBlock& block) {
  const auto loop =
      arithmetic.rounding.flip == 0 ? &byte_binary_loop_of<std::int8_t> : &byte_binary_loop_of<std::uint8_t>;
  constexpr Index joined = 8;
  constexpr Index short_row = 4 * byte_lanes;
  if (block.columns % byte_lanes == 0 || block.columns > short_row || block.rows < 2 * joined || !block.x_moves ||
      !block.y_moves || block.x_row_stride != block.columns || block.y_row_stride != 0) {
    return loop(arithmetic, block);
  }
  std::array<std::byte, joined * short_row> repeated;
  for (Index i = 0; i < joined; ++i) std::memcpy(&repeated[i * block.columns], block.y, block.columns);
  const Index length = joined * block.columns;
  loop(arithmetic, {block.x, repeated.data(), block.z, block.rows / joined, length, length});
  const Index done = block.rows / joined * length;
  loop(arithmetic, {static_cast<const std::byte*>(block.x) + done, repeated.data(),
                    static_cast<std::byte*>(block.z) + done, 1, block.rows % joined * block.columns});
}

/// Tries each 16 entries in turn. An index outside them saturates to one whose highest bit is set, and so finds 0.
inline void look_up_vector_loop(const std::uint8_t* table, const std::uint8_t* from, std::uint8_t* to, Index count) {
  const ByteTag d;
#if HWY_ARCH_ARM_A64
  const std::array parts = {vld1q_u8_x4(table), vld1q_u8_x4(table + 64), vld1q_u8_x4(table + 128),
                            vld1q_u8_x4(table + 192)};
#endif
  for (Index i = 0; i < count; i += byte_lanes) {
    Bytes index = load_bytes(from + i, count - i);
    Bytes found = hn::Zero(d);
#if HWY_ARCH_ARM_A64  // which takes 64 entries at once, and keeps what it has found for an index outside them
    for (const auto& part : parts) {
      found = Bytes(vqtbx4q_u8(found.raw, part, index.raw));
      index = hn::Sub(index, hn::Set(d, 64));
    }
#else
    RUNNEL_UNROLL for (Index first = 0; first < 256; first += 16, index = hn::Sub(index, hn::Set(d, 16))) {
      found = hn::Or(
          found, hn::TableLookupBytesOr0(hn::LoadDup128(d, table + first), hn::SaturatedAdd(index, hn::Set(d, 0x70))));
    }
#endif
    store_bytes(found, d, to + i, count - i);
  }
}

#if HWY_TARGET == HWY_AVX3
/// VBMI takes 128 entries at once.
inline void look_up_vbmi_loop(const std::uint8_t* table, const std::uint8_t* from, std::uint8_t* to, Index count) {
  Sums<ByteTag, 1, 4> parts;
  parts.load(table, 0);
  for (Index i = 0; i < count; i += byte_lanes) {
    const auto index = load_bytes(from + i, count - i).raw;
    const auto among = [&](int first) HWY_ATTR {
      auto found = index;
      asm volatile("vpermi2b {%2, %1, %0|%0, %1, %2}"
                   : "+v"(found)
                   : "v"(parts.at[first].raw), "v"(parts.at[first + 1].raw));
      return found;
    };
    store_bytes(Bytes{_mm512_mask_blend_epi8(_mm512_movepi8_mask(index), among(0), among(2))}, ByteTag(), to + i,
                count - i);
  }
}
#endif
