// Exponentials, logarithms and the activations that are made of them, for float32 and float64. They are right on the
// whole line, with NaN and the infinities. Highway's own are so only in a range.

/// Whether `MulAdd` rounds only once.
inline constexpr bool has_fma =
    HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3 || (HWY_ARCH_ARM_A64 && HWY_TARGET == HWY_NEON);

template <class D>
inline constexpr bool is_single = std::same_as<hn::TFromD<D>, float>;

template <class D>
inline constexpr int fraction_bits_of = is_single<D> ? 23 : 52;

template <class D>
HWY_INLINE hn::Vec<D> splat(D d, double if_single, double if_double) {
  return splat(d, is_single<D> ? if_single : if_double);
}

template <class D>
HWY_INLINE hn::Vec<D> infinity(D d) {
  return splat(d, std::numeric_limits<double>::infinity());
}

template <class D>
HWY_INLINE hn::Vec<D> not_a_number(D d) {
  return splat(d, std::numeric_limits<double>::quiet_NaN());
}

/// The highest power comes first. A long polynomial is two short ones, in `x^2`, which the processor can overlap.
template <class D, class V, class T, std::size_t count>
HWY_INLINE V polynomial(D d, V x, const std::array<T, count>& terms) {
  V sum = hn::Set(d, terms[0]);
  if constexpr (count < 10) {
    RUNNEL_UNROLL for (std::size_t i = 1; i < count; ++i) sum = hn::MulAdd(sum, x, hn::Set(d, terms[i]));
    return sum;
  } else {
    const V square = x * x;
    V other = hn::Set(d, terms[1]);
    RUNNEL_UNROLL for (std::size_t i = 2; i < count - 1; ++i) {
      V& part = i % 2 == 0 ? sum : other;
      part = hn::MulAdd(part, square, hn::Set(d, terms[i]));
    }
    // The last term is the largest, so it is added by itself.
    const V rest = count % 2 == 0 ? hn::MulAdd(other, x, sum) : hn::MulAdd(sum, x, other);
    return hn::MulAdd(rest, x, hn::Set(d, terms.back()));
  }
}

/// Adding this rounds a number to an integer, and leaves that in the low bits with the bias of an exponent.
template <class D>
HWY_INLINE hn::Vec<D> exponent_shift(D d) {
  return splat(d, 0x1.8p23 + 127, 0x1.8p52 + 1023);
}

/// `2^n`, given `n + exponent_shift`.
template <class D, class V>
HWY_INLINE V power_of_two(D d, V shifted) {
  return hn::BitCast(d, hn::ShiftLeft<fraction_bits_of<D>>(hn::BitCast(hn::RebindToUnsigned<D>(), shifted)));
}

/// `x * 2^n`, which may overflow or be subnormal.
template <class D, class V>
HWY_INLINE V times_power_of_two(D d, V x, V n) {
#if HWY_TARGET == HWY_AVX3
  if constexpr (sizeof(V) == 64 && is_single<D>) return V{_mm512_maskz_scalef_ps(0xffff, x.raw, n.raw)};
  if constexpr (sizeof(V) == 64 && !is_single<D>) return V{_mm512_maskz_scalef_pd(0xff, x.raw, n.raw)};
#endif
  const V shift = exponent_shift(d);
  const V half = hn::MulAdd(n, splat(d, 0.5), shift);
  return x * power_of_two(d, half) * power_of_two(d, n - (half - shift) + shift);
}

/// `exp(x)` as `2^whole * exp(rest)`, with `|rest| <= ln(2) / 2`.
template <class V>
struct SplitExp {
  V shifted;  // `whole + exponent_shift`
  V whole;
  V rest;
};

/// `x - n * ln(2)`.
template <class D, class V>
HWY_INLINE V minus_ln2_times(D d, V x, V n) {
  constexpr auto ln2 = series::ln2<hn::TFromD<D>>;
  return hn::NegMulAdd(n, hn::Set(d, ln2[1]), hn::NegMulAdd(n, hn::Set(d, ln2[0]), x));
}

template <class D, class V>
HWY_INLINE SplitExp<V> split_exp(D d, V x) {
  const V shifted = hn::MulAdd(x, splat(d, std::numbers::log2e), exponent_shift(d));
  const V whole = shifted - exponent_shift(d);
  return {shifted, whole, minus_ln2_times(d, x, whole)};
}

/// `exp(rest) - 1`.
template <class D, class V>
HWY_INLINE V small_expm1(D d, V rest) {
  return hn::MulAdd(rest * rest, polynomial(d, rest, series::exp<hn::TFromD<D>>), rest);
}

template <class D, class V>
HWY_INLINE V exp(D d, V x) {
  // Masked logits are common, and computing their underflow is slow on many processors.
  const auto vanishes = hn::Lt(x, splat(d, -104, -746));
  const SplitExp<V> split = split_exp(d, hn::IfThenZeroElse(vanishes, at_most(x, splat(d, 89, 710))));
  return hn::IfThenZeroElse(vanishes, times_power_of_two(d, small_expm1(d, split.rest) + splat(d, 1), split.whole));
}

/// For `x <= 0`. What would be subnormal is 0.
template <class D, class V>
HWY_INLINE V exp_of_negative(D d, V x) {
  const auto vanishes = hn::Lt(x, splat(d, -87.3365, -708.396));
  const SplitExp<V> split = split_exp(d, hn::IfThenZeroElse(vanishes, x));
  const V power = power_of_two(d, split.shifted);
  return hn::IfThenZeroElse(vanishes, hn::MulAdd(small_expm1(d, split.rest), power, power));
}

/// For `x <= 0`.
template <class D, class V>
HWY_INLINE V expm1_of_negative(D d, V x) {
  const V bounded = at_least(x, splat(d, -40));
  const SplitExp<V> split = split_exp(d, bounded);
  const V power = power_of_two(d, split.shifted);
  // The power of two shrinks the error of a rounded ln 2 faster than the exponent multiplies it.
  const V rest = has_fma ? hn::NegMulAdd(split.whole, splat(d, std::numbers::ln2), bounded) : split.rest;
  return hn::MulAdd(small_expm1(d, rest), power, power - splat(d, 1));
}

template <class D, class V>
HWY_INLINE V expm1(D d, V x) {
  const SplitExp<V> split = split_exp(d, at_most(at_least(x, splat(d, -40)), splat(d, 89, 710)));
  // The power of two may overflow where the result does not, so half of each is computed.
  const V power = power_of_two(d, split.shifted - splat(d, 1));
  const V half = hn::MulAdd(small_expm1(d, split.rest), power, power - splat(d, 0.5));
  return hn::IfThenElse(hn::Lt(hn::Abs(x), splat(d, 0x1p-60)), x, half * splat(d, 2));
}

#if HWY_TARGET == HWY_AVX3
/// A table of 32 floats fits in two registers. The lowest five bits of each lane choose from it.
template <class D, class V>
HWY_INLINE V look_up(D d, const std::array<float, 32>& table, V bits) {
  const V low = hn::LoadU(d, table.data());
  const V high = hn::LoadU(d, table.data() + lanes_of<D>);
  return V{_mm512_permutex2var_ps(low.raw, _mm512_castps_si512(bits.raw), high.raw)};
}

/// A polynomial around each multiple of `step`, for an `x` from 0 to 31 steps and a half.
template <class D, class V, std::size_t terms>
HWY_INLINE V piecewise(D d, V x, float step, const std::array<std::array<float, 32>, terms>& pieces) {
  const V shift = splat(d, 0x1.8p23);
  const V piece = hn::MulAdd(x, splat(d, 1 / step), shift);
  const V t = hn::NegMulAdd(piece - shift, splat(d, step), x);
  V sum = look_up(d, pieces[0], piece);
  RUNNEL_UNROLL for (std::size_t i = 1; i < terms; ++i) sum = hn::MulAdd(sum, t, look_up(d, pieces[i], piece));
  return sum;
}
#endif

template <class D, class V>
HWY_INLINE V sigmoid(D d, V x) {
  // At the lower bound the power of two is infinite, and the result 0.
  const V one = splat(d, 1);
  const V bounded = at_most(at_least(x, splat(d, -88.75, -709.7)), splat(d, 40));
#if HWY_TARGET == HWY_AVX3
  if constexpr (sizeof(V) == 64 && is_single<D>) {
    // Powers of two in steps of 1/32 leave so small a rest that a parabola will do.
    const V shift = splat(d, 0x1.8p18);
    const V shifted = hn::MulAdd(bounded, splat(d, -std::numbers::log2e), shift);
    const V exponent = shifted - shift;
    const V rest = minus_ln2_times(d, bounded, shift - shifted);
    const V power = look_up(d, series::powers_of_two, shifted);
    const V factor = polynomial(d, rest, std::array{0.5F, -1.0000147F, 1.0F});
    return one / hn::MulAdd(factor, times_power_of_two(d, power, exponent), one);  // which rounds the exponent down
  }
#endif
  const SplitExp<V> split = split_exp(d, hn::Neg(bounded));
  return one / hn::MulAdd(small_expm1(d, split.rest) + one, power_of_two(d, split.shifted), one);
}

template <class D, class V>
HWY_INLINE V tanh(D d, V x) {
#if HWY_TARGET == HWY_AVX3
  if constexpr (sizeof(V) == 64 && is_single<D>) {
    const V size = at_most(hn::Abs(x), splat(d, 31 * series::tanh_step));
    return hn::CopySign(piecewise(d, size, series::tanh_step, series::tanh_pieces), x);
  }
#endif
  const V e = expm1_of_negative(d, hn::Abs(x) * splat(d, -2));
  return hn::CopySign(e / (e + splat(d, 2)), x);
}

template <class D, class V>
HWY_INLINE V softplus(D d, V x) {
  const V small = exp(d, hn::Neg(hn::Abs(x)));
  const V u = small / hn::MulAdd(small, splat(d, 0.5), splat(d, 1));
  const V square = u * u;
  return at_least(x, hn::Zero(d)) + hn::MulAdd(u * square, polynomial(d, square, series::log1p<hn::TFromD<D>>), u);
}

/// A positive number as `2^whole * (1 + rest)`, with `1 + rest` between the square roots of 1/2 and of 2.
template <class V>
struct SplitLog {
  V whole;
  V rest;
};

template <class D, class V>
HWY_INLINE SplitLog<V> split_log(D d, V x) {
  constexpr int fraction_bits = fraction_bits_of<D>;
  const hn::RebindToUnsigned<D> words;
  const V unit = splat(d, 0x1p23, 0x1p52);  // its last bit is worth 1
  const auto is_subnormal = hn::Lt(x, hn::Set(d, std::numeric_limits<hn::TFromD<D>>::min()));
  const auto lowest = hn::BitCast(words, splat(d, std::numbers::sqrt2 / 2));
  const auto bits =
      hn::BitCast(words, hn::IfThenElse(is_subnormal, x * unit, x)) + (hn::BitCast(words, splat(d, 1)) - lowest);
  const V biased = hn::Or(hn::BitCast(d, hn::ShiftRight<fraction_bits>(bits)), unit) - unit;
  const auto fraction = hn::And(bits, hn::Set(words, (hn::TFromD<decltype(words)>{1} << fraction_bits) - 1));
  return {biased - hn::IfThenElse(is_subnormal, splat(d, 127 + 23, 1023 + 52), splat(d, 127, 1023)),
          hn::BitCast(d, fraction + lowest) - splat(d, 1)};
}

/// `log(x) + small`, where `small` is below the last bit of `x`'s fraction.
template <class D, class V>
HWY_INLINE V log_plus(D d, V x, V small) {
  using T = hn::TFromD<D>;
  const SplitLog<V> split = split_log(d, x);
  const V f = split.rest;
  // log(1 + f) = 2 atanh(s), arranged so that the rounding of s reaches only the third power.
  const V s = f / (f + splat(d, 2));
  const V z = s * s;
  const V half_square = rounded(f * f * splat(d, 0.5));
  const V odd = hn::MulAdd(z, hn::MulAdd(z, polynomial(d, z, series::log<T>), splat(d, 2.0 / 3)), half_square);
  const V low = hn::MulAdd(s, odd, hn::MulAdd(split.whole, hn::Set(d, series::ln2<T>[1]), small));
  const V ordinary = hn::MulAdd(split.whole, hn::Set(d, series::ln2<T>[0]), f - (half_square - low));

  const V zero = hn::Zero(d);
  const V not_positive = hn::IfThenElse(hn::Eq(x, zero), hn::Neg(infinity(d)), not_a_number(d));
  return hn::IfThenElse(hn::Gt(x, zero), hn::IfThenElse(hn::Lt(x, infinity(d)), ordinary, x), not_positive);
}

template <class D, class V>
HWY_INLINE V log(D d, V x) {
  return log_plus(d, x, hn::Zero(d));
}

template <class D, class V>
HWY_INLINE V log1p(D d, V x) {
  const V one = splat(d, 1);
  const V sum = x + one;
  return hn::IfThenElse(hn::Eq(sum, one), x, log_plus(d, sum, (x - (sum - one)) / sum));
}

template <class D, class V>
HWY_INLINE V atanh(D d, V x) {
  const V size = hn::Abs(x);
  const V twice = size + size;
  // Both are 2 size / (1 - size). In the first, only a small term is rounded.
  const auto is_small = hn::Lt(size, splat(d, 0.5));
  const V ratio = hn::IfThenElse(is_small, twice * size, twice) / (splat(d, 1) - size);
  const V half = log1p(d, ratio + hn::IfThenElseZero(is_small, twice)) * splat(d, 0.5);
  return hn::CopySign(half, x);
}

/// `x * x - square`, where `square` is that product as it was rounded.
template <class D, class V>
HWY_INLINE V error_of_square(D d, V x, V square) {
  if constexpr (has_fma) {
    return hn::MulSub(x, x, square);
  } else {
    constexpr int low_bits = fraction_bits_of<D> / 2 + 1;
    const auto bits = hn::BitCast(hn::RebindToUnsigned<D>(), x);
    const V high = hn::BitCast(d, hn::ShiftLeft<low_bits>(hn::ShiftRight<low_bits>(bits)));
    return hn::MulAdd(x - high, x + high, high * high - square);
  }
}

/// For `x >= 0`.
template <class D, class V>
HWY_INLINE V erfc_of_size(D d, V size) {
  const auto vanishes = hn::Gt(size, splat(d, 10.1, 27.3));
  const V x = hn::IfThenZeroElse(vanishes, size);
  V scaled = x;
  if constexpr (is_single<D>) {
    const V t = splat(d, 2) / (x + splat(d, 2));
    scaled = t * polynomial(d, t, series::erfc32);
  } else {
    const V t = (x - splat(d, 4)) / (x + splat(d, 4));
    scaled = polynomial(d, t, series::erfc64) / hn::MulAdd(x, splat(d, 2), splat(d, 1));
  }
  // The exponential would multiply the rounding of the square by that square.
  const V square = x * x;
  const SplitExp<V> split = split_exp(d, hn::Neg(square));
  const V fraction = small_expm1(d, split.rest - error_of_square(d, x, square));
  return hn::IfThenZeroElse(vanishes, times_power_of_two(d, hn::MulAdd(scaled, fraction, scaled), split.whole));
}

template <class D, class V>
HWY_INLINE V erfc(D d, V x) {
#if HWY_TARGET == HWY_AVX3
  if constexpr (sizeof(V) == 64 && is_single<D>) {
    // Below the pieces the result rounds to 2. Above them it is under 3e-8, which a GELU seldom meets.
    const V end = splat(d, 31.49 * series::erfc_step);
    V tail = piecewise(d, at_most(hn::Abs(x), end), series::erfc_step, series::erfc_pieces);
    const auto is_far = hn::Gt(x, end);
    if (HWY_UNLIKELY(!hn::AllFalse(d, is_far))) tail = hn::IfThenElse(is_far, erfc_of_size(d, hn::Abs(x)), tail);
    return hn::IfThenElse(hn::Lt(x, hn::Zero(d)), splat(d, 2) - tail, tail);
  }
#endif
  const V tail = erfc_of_size(d, hn::Abs(x));
  return hn::IfThenElse(hn::Lt(x, hn::Zero(d)), splat(d, 2) - tail, tail);
}

template <class D, class V>
HWY_INLINE V erf(D d, V x) {
  const V one = splat(d, 1);
  const V size = at_most(hn::Abs(x), splat(d, 4, 6));
  const V square = size * size;
  if constexpr (is_single<D>) {
    const V ratio = size * polynomial(d, square, series::erf32_above) / polynomial(d, square, series::erf32_below);
    return hn::CopySign(at_most(ratio, one), x);
  } else {
    const V near = hn::MulAdd(size, polynomial(d, square, series::erf64), size);
    return hn::CopySign(hn::IfThenElse(hn::Lt(size, one), near, one - erfc_of_size(d, size)), x);
  }
}
