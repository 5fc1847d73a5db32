// What all the loops share: the widths of vectors, and the ways to cover a row with them.

template <class D>
inline constexpr Index lanes_of = static_cast<Index>(hn::MaxLanes(D()));

// A loop ends in ever narrower vectors, so that it touches nothing past its last element.
using Wide = hn::ScalableTag<float>;
using Narrow = hn::CappedTag<float, 4>;
using Single = hn::CappedTag<float, 1>;
inline constexpr bool has_narrow = lanes_of<Wide> > 4;
inline constexpr bool has_single = lanes_of<Wide> > 1;

template <class T>
using WideOf = hn::ScalableTag<T>;
template <class T>
using NarrowOf = hn::CappedTag<T, 16 / sizeof(T)>;
template <class T>
using SingleOf = hn::CappedTag<T, 1>;

template <class D>
HWY_INLINE hn::Vec<D> splat(D d, double value) {
  return hn::Set(d, static_cast<hn::TFromD<D>>(value));
}

/// `x`, raised to `low`. A NaN in `x` stays.
template <class V>
HWY_INLINE V at_least(V x, V low) {
#if HWY_ARCH_X86 && HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128
  return hn::Max(low, x);  // x86 gives the second operand when either is NaN
#else
  return hn::IfThenElse(hn::Lt(x, low), low, x);
#endif
}

template <class V>
HWY_INLINE V at_most(V x, V high) {
#if HWY_ARCH_X86 && HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128
  return hn::Min(high, x);
#else
  return hn::IfThenElse(hn::Gt(x, high), high, x);
#endif
}

/// Keeps a product from being fused with the addition that follows it. Without CMake's flags, GCC would do that in the
/// loops of just those instruction sets that have FMA.
template <class V>
HWY_INLINE V rounded(V product) {
#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3
  asm("" : "+v"(product.raw));
#endif
  return product;
}

/// Calls `visit(d, i)` on ever narrower vectors that cover `count` elements.
template <class T = float, class Visit>
HWY_INLINE void each_vector(Index count, const Visit& visit) {
  constexpr Index wide = lanes_of<WideOf<T>>;
  constexpr Index narrow = lanes_of<NarrowOf<T>>;
  Index i = 0;
  for (; i + wide <= count; i += wide) visit(WideOf<T>(), i);
  if constexpr (narrow < wide) {
    _Pragma("GCC unroll 1") for (; i + narrow <= count; i += narrow) visit(NarrowOf<T>(), i);
  }
  if constexpr (wide > 1) {
    _Pragma("GCC unroll 1") for (; i < count; ++i) {
      optimization_barrier(i);  // or the compiler would vectorise these few elements again
      visit(SingleOf<T>(), i);
    }
  }
}

// A long function is compiled only for the widest vector. The end of a row fills a part of one, and the other lanes
// are 1, which no function takes a slow path for.

/// Loads a vector, of which only the first `count` elements need exist.
template <class D, class T>
HWY_INLINE hn::Vec<D> load_up_to(D d, const T* from, Index count) {
  if (HWY_LIKELY(count >= lanes_of<D>)) return hn::LoadU(d, from);
#if HWY_TARGET == HWY_AVX3
  const auto exists = hn::FirstN(d, static_cast<std::size_t>(count));
  return hn::IfThenElse(exists, hn::MaskedLoad(exists, d, from), splat(d, 1));
#else
  std::array<T, lanes_of<D>> lanes;
  hn::StoreU(splat(d, 1), d, lanes.data());
  std::memcpy(lanes.data(), from, count * sizeof(T));
  return hn::LoadU(d, lanes.data());
#endif
}

template <class D, class T>
HWY_INLINE void store_up_to(hn::Vec<D> values, D d, T* to, Index count) {
  if (HWY_LIKELY(count >= lanes_of<D>)) return hn::StoreU(values, d, to);
#if HWY_TARGET == HWY_AVX3
  hn::BlendedStore(values, hn::FirstN(d, static_cast<std::size_t>(count)), d, to);
#else
  std::array<T, lanes_of<D>> lanes;
  hn::StoreU(values, d, lanes.data());
  std::memcpy(to, lanes.data(), count * sizeof(T));
#endif
}
