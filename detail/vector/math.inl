// float32 functions that are right on the whole line, with NaN and the infinities. Highway's own are so only in a
// range.

template <class D>
inline constexpr Index lanes_of = static_cast<Index>(hn::MaxLanes(D()));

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

/// The highest power comes first.
template <class D, class V, class... Rest>
HWY_INLINE V polynomial(D d, V x, float first, Rest... rest) {
  V sum = hn::Set(d, first);
  ((sum = hn::MulAdd(sum, x, hn::Set(d, rest))), ...);
  return sum;
}

/// Splits `exp(x)` into `2^n * (1 + fraction)`, and returns the fraction. The polynomials here and below interpolate
/// at Chebyshev points, to a relative error under 1e-7.
template <class D, class V, class Integers>
HWY_INLINE V split_exp(D d, V x, Integers& n) {
  const hn::RebindToSigned<D> integers;
  // Adding 1.5 * 2^23 rounds to an integer, and leaves it in the low bits.
  const V magic = hn::Set(d, 0x1.8p23F);
  const V shifted = hn::MulAdd(x, hn::Set(d, 1.44269504F), magic);
  n = hn::Sub(hn::BitCast(integers, shifted), hn::BitCast(integers, magic));
  const V whole = hn::Sub(shifted, magic);
  // ln 2 in two parts, the first so short that its product is exact.
  const V r = hn::MulAdd(whole, hn::Set(d, 2.12194440e-4F), hn::MulAdd(whole, hn::Set(d, -0.693359375F), x));
  return hn::MulAdd(hn::Mul(r, r), polynomial(d, r, 0.00139261817F, 0.008363178F, 0.0416665561F, 0.166665763F, 0.5F),
                    r);
}

template <class D, class Integers>
HWY_INLINE auto power_of_two(D d, Integers n) {
  return hn::BitCast(d, hn::ShiftLeft<23>(hn::Add(n, hn::Set(hn::RebindToSigned<D>(), 127))));
}

template <class D, class V>
HWY_INLINE V exp(D d, V x) {
  // Masked logits are common, and computing their underflow is slow on many processors.
  const auto vanishes = hn::Lt(x, hn::Set(d, -104.0F));
  auto n = hn::Zero(hn::RebindToSigned<D>());
  const V fraction = split_exp(d, hn::IfThenZeroElse(vanishes, at_most(x, hn::Set(d, 89.0F))), n);
  // In two factors, so that the result can overflow or be subnormal.
  const auto half = hn::ShiftRight<1>(n);
  const V first = power_of_two(d, half);
  return hn::IfThenZeroElse(vanishes, hn::Mul(hn::MulAdd(fraction, first, first), power_of_two(d, hn::Sub(n, half))));
}

/// For `x <= 0`. What would be subnormal is 0.
template <class D, class V>
HWY_INLINE V exp_of_negative(D d, V x) {
  const auto vanishes = hn::Lt(x, hn::Set(d, -87.3365F));
  auto n = hn::Zero(hn::RebindToSigned<D>());
  const V fraction = split_exp(d, hn::IfThenZeroElse(vanishes, x), n);
  const V power = power_of_two(d, n);
  return hn::IfThenZeroElse(vanishes, hn::MulAdd(fraction, power, power));
}

template <class D, class V>
HWY_INLINE V sigmoid(D d, V x) {
  // At the upper bound the power of two is infinite, and the result 0.
  const V one = hn::Set(d, 1.0F);
  auto n = hn::Zero(hn::RebindToSigned<D>());
  const V fraction = split_exp(d, at_most(at_least(hn::Neg(x), hn::Set(d, -30.0F)), hn::Set(d, 88.7F)), n);
  return hn::Div(one, hn::MulAdd(hn::Add(fraction, one), power_of_two(d, n), one));
}

/// For `x <= 0`.
template <class D, class V>
HWY_INLINE V expm1(D d, V x) {
  auto n = hn::Zero(hn::RebindToSigned<D>());
  const V fraction = split_exp(d, at_least(x, hn::Set(d, -30.0F)), n);
  const V power = power_of_two(d, n);
  return hn::MulAdd(fraction, power, hn::Sub(power, hn::Set(d, 1.0F)));
}

template <class D, class V>
HWY_INLINE V log(D d, V x) {
  const V infinity = hn::Set(d, std::numeric_limits<float>::infinity());
  const auto ordinary = hn::And(hn::Gt(x, hn::Zero(d)), hn::Lt(x, infinity));
  // The square root is NaN for a negative number, and keeps NaN and infinity.
  const V special = hn::IfThenElse(hn::Eq(x, hn::Zero(d)), hn::Neg(infinity), hn::Sqrt(x));
  return hn::IfThenElse(ordinary, hn::Log(d, hn::IfThenElse(ordinary, x, hn::Set(d, 1.0F))), special);
}

template <class D, class V>
HWY_INLINE V tanh(D d, V x) {
  const V e = expm1(d, hn::Mul(hn::Abs(x), hn::Set(d, -2.0F)));
  return hn::CopySign(hn::Div(e, hn::Add(e, hn::Set(d, 2.0F))), x);
}

template <class D, class V>
HWY_INLINE V softplus(D d, V x) {
  const V small = exp(d, hn::Neg(hn::Abs(x)));
  return hn::Add(at_least(x, hn::Zero(d)), hn::Log1p(d, hn::IfThenZeroElse(hn::IsNaN(x), small)));
}

/// For `x >= 0`.
template <class D, class V>
HWY_INLINE V erfc_of_size(D d, V x) {
  const V t = hn::Div(hn::Set(d, 2.0F), hn::Add(x, hn::Set(d, 2.0F)));
  const V scaled = polynomial(d, t, -0.059842702F, 0.288369805F, -0.495058239F, 0.286999553F, -0.0326891579F,
                              0.205189347F, 0.242494255F, 0.282454967F, 0.28208217F);
  return hn::Mul(hn::Mul(t, scaled), exp(d, hn::Neg(hn::Mul(x, x))));
}

template <class D, class V>
HWY_INLINE V erfc(D d, V x) {
  const V tail = erfc_of_size(d, hn::Abs(x));
  return hn::IfThenElse(hn::Lt(x, hn::Zero(d)), hn::Sub(hn::Set(d, 2.0F), tail), tail);
}

/// A minimax ratio of polynomials, good to 4e-7. At 4 it is just over 1, so that the function is exactly 1 from there
/// on.
template <class D, class V>
HWY_INLINE V erf(D d, V x) {
  const V size = at_most(hn::Abs(x), hn::Set(d, 4.0F));
  const V square = hn::Mul(size, size);
  const V above =
      polynomial(d, square, 2.0259095e-06F, 0.00028468834F, 0.003808176F, 0.05287549F, 0.19155061F, 1.1283791F);
  const V below = polynomial(d, square, 3.7831847e-05F, 0.0011707298F, 0.015055118F, 0.114559755F, 0.50308996F, 1.0F);
  return hn::CopySign(at_most(hn::Div(hn::Mul(size, above), below), hn::Set(d, 1.0F)), x);
}
