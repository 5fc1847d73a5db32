// The loops of Cast among the common types. They give the numbers that `convert` gives. The instructions of F16C are
// written as assembly, since Highway is built without them.

template <class From, class D>
HWY_INLINE hn::Vec<D> load_half_precision(D d, const From* x) {
  const hn::RebindToSigned<D> words;
  const auto halves = hn::LoadU(hn::Rebind<std::uint16_t, D>(), &x->bits);
#if HWY_TARGET == HWY_AVX3
  if constexpr (std::same_as<From, Half> && lanes_of<D> == 16)
    return hn::Vec<D>{_mm512_maskz_cvtph_ps(0xffff, halves.raw)};
#elif HWY_TARGET == HWY_AVX2
  if constexpr (std::same_as<From, Half> && lanes_of<D> == 8) {
    hn::Vec<D> widened;
    asm("vcvtph2ps {%1, %0|%0, %1}" : "=x"(widened.raw) : "x"(halves.raw));
    return widened;
  }
#endif
  const auto bits = hn::PromoteTo(words, halves);
  if constexpr (std::same_as<From, BFloat16>) {
    return hn::BitCast(d, hn::ShiftLeft<16>(bits));
  } else {
    const auto magnitude = hn::And(bits, hn::Set(words, 0x7fff));
    const auto rebias = hn::IfThenElse(hn::Gt(magnitude, hn::Set(words, 0x7bff)), hn::Set(words, 0x70000000),
                                       hn::Set(words, 0x38000000));
    const auto size = hn::IfThenElse(hn::RebindMask(d, hn::Lt(magnitude, hn::Set(words, 0x400))),
                                     hn::ConvertTo(d, magnitude) * splat(d, 0x1p-24),
                                     hn::BitCast(d, hn::ShiftLeft<13>(magnitude) + rebias));
    return hn::Or(size, hn::BitCast(d, hn::ShiftLeft<16>(hn::Xor(bits, magnitude))));
  }
}

/// The bits of a `Half` or a `BFloat16`, in the low half of each word.
template <class To, class D>
HWY_INLINE auto narrowed(D d, hn::Vec<D> x) {
  const hn::RebindToUnsigned<D> words;
  const auto word = [words](std::uint32_t value) HWY_ATTR { return hn::Set(words, value); };
  const auto bits = hn::BitCast(words, x);
  const auto is_nan = hn::RebindMask(words, hn::IsNaN(x));
  if constexpr (std::same_as<To, BFloat16>) {
    const auto nearest = bits + word(0x7fff) + hn::And(hn::ShiftRight<16>(bits), word(1));
    return hn::ShiftRight<16>(hn::IfThenElse(is_nan, hn::Or(bits, word(0x400000)), nearest));
  } else {
    // All sizes from 65536 on round to the same infinity.
    const auto size = at_most(hn::Abs(x), splat(d, 65536));
    const auto magnitude = hn::BitCast(words, size);
    const auto normal =
        hn::ShiftRight<13>(magnitude - word(0x38000000 - 0xfff) + hn::And(hn::ShiftRight<13>(magnitude), word(1)));
    const auto subnormal = hn::BitCast(words, size + splat(d, 0.5)) - word(0x3f000000);
    const auto number = hn::IfThenElse(hn::RebindMask(words, hn::Lt(size, splat(d, 0x1p-14))), subnormal, normal);
    return hn::Or(hn::IfThenElse(is_nan, word(0x7e00), number), hn::And(hn::ShiftRight<16>(bits), word(0x8000)));
  }
}

/// The processor's conversion would keep a part of a NaN's payload, which `Half` does not.
template <class D>
HWY_INLINE hn::Vec<D> without_payload(D d, hn::Vec<D> x) {
  return hn::IfThenElse(hn::IsNaN(x), hn::CopySign(not_a_number(d), x), x);
}

template <class To, class D>
HWY_INLINE void store_half_precision(hn::Vec<D> x, D d, To* y) {
  const hn::Rebind<std::uint16_t, D> halves;
#if HWY_TARGET == HWY_AVX3
  using Halves [[maybe_unused]] = hn::Vec<decltype(halves)>;
  if constexpr (lanes_of<D> == 16 && std::same_as<To, Half>) {
    const auto plain = without_payload(d, x);
    return hn::StoreU(Halves{_mm512_maskz_cvtps_ph(0xffff, plain.raw, _MM_FROUND_TO_NEAREST_INT)}, halves, &y->bits);
  } else if constexpr (lanes_of<D> == 16) {
    return hn::StoreU(Halves{_mm512_maskz_cvtepi32_epi16(0xffff, narrowed<To>(d, x).raw)}, halves, &y->bits);
  }
#elif HWY_TARGET == HWY_AVX2
  if constexpr (lanes_of<D> == 8 && std::same_as<To, Half>) {
    hn::Vec<decltype(halves)> rounded;
    asm("vcvtps2ph {$0, %1, %0|%0, %1, 0}" : "=x"(rounded.raw) : "x"(without_payload(d, x).raw));
    return hn::StoreU(rounded, halves, &y->bits);
  }
#endif
  hn::StoreU(hn::TruncateTo(halves, narrowed<To>(d, x)), halves, &y->bits);
}

/// The compiler vectorises this by itself, even at -O2, since the count is constant and the arrays cannot overlap.
template <Index count, class To, class From>
HWY_INLINE void cast_group(const From* HWY_RESTRICT x, To* HWY_RESTRICT y) {
  for (Index i = 0; i < count; ++i) y[i] = convert<To>(x[i]);
}

template <class To, class From>
HWY_INLINE void cast_row(const From* x, To* y, Index count) {
  if constexpr (HalfPrecision<From>) {
    each_vector(count, [&](auto d, Index i) HWY_ATTR { hn::StoreU(load_half_precision(d, x + i), d, y + i); });
  } else if constexpr (HalfPrecision<To>) {
    each_vector(count, [&](auto d, Index i) HWY_ATTR { store_half_precision(hn::LoadU(d, x + i), d, y + i); });
  } else if constexpr (has_rounding && OneOf<To, std::int32_t, std::uint8_t>) {
    each_vector<From>(count, [&]<class D>(D d, Index i) HWY_ATTR {
      const hn::Rebind<std::int32_t, D> words;
      const auto value = hn::LoadU(d, x + i);
      const auto fitting = hn::IfThenElse(hn::Lt(hn::Abs(value), splat(d, 0x1p31)), value, splat(d, -0x1p31));
      if constexpr (!is_single<D>) {
        hn::StoreU(hn::DemoteTo(words, fitting), words, y + i);
      } else if constexpr (sizeof(To) == 4) {
        hn::StoreU(hn::ConvertTo(words, fitting), words, y + i);
      } else {
        const auto bits = hn::BitCast(hn::RebindToUnsigned<D>(), hn::ConvertTo(words, fitting));
        hn::StoreU(hn::TruncateTo(hn::Rebind<To, D>(), bits), hn::Rebind<To, D>(), y + i);
      }
    });
  } else {
    constexpr Index group = 64;
    const auto* numbers = static_cast<const Loaded<From>*>(static_cast<const void*>(x));
    Index i = 0;
    for (; i + group <= count; i += group) cast_group<group>(numbers + i, y + i);
    for (; i < count; ++i) cast_group<1>(numbers + i, y + i);
  }
}

template <class To, class From>
void cast_loop(const UnaryBlock& block) {
  for (Index row = 0; row < block.rows; ++row) {
    cast_row(static_cast<const From*>(block.x) + row * block.x_row_stride,
             static_cast<To*>(block.y) + row * block.y_row_stride, block.columns);
  }
}
