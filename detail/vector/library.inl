// The vector functions that leave their rare arguments to the C library: trigonometry, powers and remainders. They
// need the exact error of a product, so an instruction set without FMA leaves all arguments to it.

template <class T>
HWY_NOINLINE void call_for_lanes(T (*function)(T, T), T* x, const T* y, Index count) {
  for (Index i = 0; i < count; ++i) x[i] = function(x[i], y[i]);
}

/// Calls a scalar function on each lane.
template <class D, class V, class T = hn::TFromD<D>>
HWY_INLINE V by_lanes(D d, std::type_identity_t<T (*)(T, T)> function, V x, V y) {
  std::array<T, lanes_of<D>> first;
  std::array<T, lanes_of<D>> second;
  hn::StoreU(x, d, first.data());
  hn::StoreU(y, d, second.data());
  call_for_lanes(function, first.data(), second.data(), lanes_of<D>);
  return hn::LoadU(d, first.data());
}

/// A function's values, and the lanes in which they are right.
template <class D>
struct Partial {
  hn::Vec<D> values;
  hn::Mask<D> is_right;
};

/// A number and the error of its rounding.
template <class V>
struct Extended {
  V high;
  V low;
};

/// `large` must be zero, or a multiple of the last bit of `small`.
template <class V>
HWY_INLINE Extended<V> exact_sum(V large, V small) {
  const V sum = large + small;
  return {sum, large - sum + small};
}

template <class V>
HWY_INLINE Extended<V> exact_product(V x, V y) {
  const V product = rounded(x * y);
  return {product, hn::MulSub(x, y, product)};
}

template <class D, class V>
HWY_INLINE V negated_if_negative(D d, V value, V sign) {
  return hn::Xor(value, hn::And(sign, splat(d, -0.0)));
}

template <Intrinsic function, class D, class V>
HWY_INLINE Partial<D> circular(D d, V x) {
  using T = hn::TFromD<D>;
  const hn::RebindToUnsigned<D> words;
  const V one = splat(d, 1);
  const V size = hn::Abs(x);
  // size = n * pi/2 + r. Near a multiple of pi/2 most bits cancel, so r is kept in two parts.
  const V shift = splat(d, 0x1.8p23, 0x1.8p52);
  const V shifted = hn::MulAdd(size, splat(d, 2 * std::numbers::inv_pi), shift);
  const V n = shifted - shift;
  const Extended<V> second = exact_product(n, hn::Set(d, -series::half_pi<T>[1]));
  const Extended<V> rest = exact_sum(hn::NegMulAdd(n, hn::Set(d, series::half_pi<T>[0]), size), second.high);
  const V r = rest.high;
  const V low = rest.low + hn::NegMulAdd(n, hn::Set(d, series::half_pi<T>[2]), second.low);

  // The sine of r is r + sine_rest, and its cosine is parabola + cosine_rest.
  const V z = r * r;
  const V half = r * splat(d, 0.5);
  const V parabola = hn::NegMulAdd(half, r, one);
  const V sine_rest = hn::MulAdd(r * z, polynomial(d, z, series::sin<T>), low * parabola);
  const V cosine_rest = hn::MulAdd(z * z, polynomial(d, z, series::cos<T>),
                                   hn::NegMulAdd(r, low, hn::NegMulAdd(half, r, one - parabola)));

  const auto quadrant = hn::BitCast(words, function == Intrinsic::cos ? shifted + one : shifted);
  const auto is_odd = hn::RebindMask(d, hn::TestBit(quadrant, hn::Set(words, 1)));
  const auto is_right = hn::Lt(size, splat(d, 0x1p17, 0x1p32));
  const Extended<V> above =
      exact_sum(hn::IfThenElse(is_odd, parabola, r), hn::IfThenElse(is_odd, cosine_rest, sine_rest));
  constexpr int sign_bit = 8 * sizeof(T) - 1;
  if constexpr (function == Intrinsic::tan) {
    const Extended<V> below =
        exact_sum(hn::IfThenElse(is_odd, r, parabola), hn::IfThenElse(is_odd, sine_rest, cosine_rest));
    const V inverse = one / below.high;
    const V ratio = above.high * inverse;
    const V remainder = hn::NegMulAdd(ratio, below.low, hn::NegMulAdd(ratio, below.high, above.high) + above.low);
    const V sign = hn::Xor(hn::BitCast(d, hn::ShiftLeft<sign_bit>(quadrant)), x);
    return {negated_if_negative(d, hn::MulAdd(remainder, inverse, ratio), sign), is_right};
  } else {
    const V sign = hn::BitCast(d, hn::ShiftLeft<sign_bit - 1>(quadrant));
    return {negated_if_negative(d, above.high, function == Intrinsic::sin ? hn::Xor(sign, x) : sign), is_right};
  }
}

/// `quarters * pi/4 + t + t^3 * tail + low`.
template <class D, class V>
HWY_INLINE V angle_from(D d, V quarters, V t, V tail, V low) {
  constexpr auto quarter_pi = series::quarter_pi<hn::TFromD<D>>;
  const Extended<V> sum = exact_sum(rounded(quarters * hn::Set(d, quarter_pi[0])), t);
  return sum.high + hn::MulAdd(t, tail, hn::MulAdd(quarters, hn::Set(d, quarter_pi[1]), sum.low + low));
}

template <class D, class V>
HWY_INLINE Partial<D> atan2(D d, V y, V x) {
  const V a = hn::Abs(y);
  const V b = hn::Abs(x);
  // The angle is measured from the nearest axis or diagonal. Around the diagonal, a - b is exact.
  const auto is_flat = hn::Lt(a + a, b);
  const auto is_steep = hn::Lt(b + b, a);
  const V above = hn::IfThenElse(is_flat, a, hn::IfThenElse(is_steep, hn::Neg(b), a - b));
  const V below = hn::IfThenElse(is_flat, b, hn::IfThenElse(is_steep, a, a + b));
  const V t = negated_if_negative(d, above / below, x);
  // Left of the vertical axis, the angle is mirrored in it.
  const V from_vertical = hn::IfThenElse(is_flat, splat(d, -2), hn::IfThenZeroElse(is_steep, splat(d, -1)));
  const V quarters = splat(d, 2) + negated_if_negative(d, from_vertical, x);
  const V z = t * t;
  const V angle = angle_from(d, quarters, t, z * polynomial(d, z, series::atan<hn::TFromD<D>>), hn::Zero(d));
  return {hn::CopySign(angle, y), hn::And(hn::Gt(a + b, hn::Zero(d)), hn::Lt(a + b, infinity(d)))};
}

template <Intrinsic function, class D, class V>
HWY_INLINE Partial<D> arc(D d, V x) {
  const V size = hn::Abs(x);
  // Above 1/2, asin(size) = pi/2 - 2 asin(root).
  const auto is_small = hn::Le(size, splat(d, 0.5));
  const V z = hn::IfThenElse(is_small, x * x, hn::NegMulAdd(size, splat(d, 0.5), splat(d, 0.5)));
  const V root = hn::Sqrt(z);
  const V twice_error = hn::NegMulAdd(root, root, z) / at_least(root, splat(d, 0x1p-60));
  const V t = hn::IfThenElse(is_small, size, root * splat(d, -2));
  const V low = hn::IfThenZeroElse(is_small, hn::Neg(twice_error));
  const V tail = z * polynomial(d, z, series::asin<hn::TFromD<D>>);
  const V quarters = hn::IfThenZeroElse(is_small, splat(d, 2));
  const auto everywhere = hn::FirstN(d, lanes_of<D>);
  if constexpr (function == Intrinsic::asin) {
    return {hn::CopySign(angle_from(d, quarters, t, tail, low), x), everywhere};
  } else {
    const V sign = hn::Neg(x);  // acos(x) = pi/2 + asin(-x)
    return {angle_from(d, splat(d, 2) + negated_if_negative(d, quarters, sign), negated_if_negative(d, t, sign), tail,
                       negated_if_negative(d, low, sign)),
            everywhere};
  }
}

template <Intrinsic function, class D, class V>
HWY_INLINE Partial<D> hyperbolic(D d, V x) {
  const V size = hn::Abs(x);
  const V half = splat(d, 0.5);
  const V power = exp(d, size);
  const auto is_right = hn::Lt(size, splat(d, 88, 709));
  if constexpr (function == Intrinsic::cosh) {
    return {hn::MulAdd(power, half, half / power), is_right};
  } else {
    const V z = x * x;
    const V near = hn::MulAdd(size * z, polynomial(d, z, series::sinh<hn::TFromD<D>>), size);
    const V far = hn::MulSub(power, half, half / power);
    return {hn::CopySign(hn::IfThenElse(hn::Lt(size, splat(d, 1)), near, far), x), is_right};
  }
}

/// The logarithm of a positive number, to about ten more bits than its type has.
template <class D, class V>
HWY_INLINE Extended<V> extended_log(D d, V x) {
  using T = hn::TFromD<D>;
  const V two = splat(d, 2);
  const SplitLog<V> split = split_log(d, x);
  // log(1 + rest) = 2 s + 2/3 s^3 + ..., with s = rest / (2 + rest).
  const Extended<V> below = exact_sum(two, split.rest);
  const V inverse = splat(d, 1) / below.high;
  const V s = split.rest * inverse;
  const V s_low = hn::NegMulAdd(s, below.low, hn::NegMulAdd(s, below.high, split.rest)) * inverse;
  const Extended<V> z = exact_product(s, s);
  const Extended<V> cube = exact_product(z.high, s);
  const V two_thirds = hn::Set(d, series::two_thirds<T>[0]);
  const Extended<V> third = exact_product(cube.high, two_thirds);
  const V tail = hn::MulAdd(z.high, polynomial(d, z.high, series::log<T>), hn::Set(d, series::two_thirds<T>[1]));
  V low = hn::MulAdd(hn::MulAdd(z.low, s, cube.low), two_thirds, third.low);
  low = hn::MulAdd(s_low + s_low, hn::MulAdd(z.high, z.high, z.high) + splat(d, 1), low);
  low = hn::MulAdd(cube.high, tail, hn::MulAdd(split.whole, hn::Set(d, series::ln2<T>[1]), low));

  const Extended<V> of_rest = exact_sum(s + s, third.high);
  const Extended<V> sum = exact_sum(rounded(split.whole * hn::Set(d, series::ln2<T>[0])), of_rest.high);
  return exact_sum(sum.high, sum.low + of_rest.low + low);
}

/// Its error is small enough that a power which the type can hold, such as 10^3, comes out exactly.
template <class D, class V>
HWY_INLINE Partial<D> pow(D d, V x, V y) {
  using T = hn::TFromD<D>;
  const V zero = hn::Zero(d);
  const V one = splat(d, 1);
  const Extended<V> logarithm = extended_log(d, hn::Abs(x));
  const Extended<V> product = exact_product(y, logarithm.high);
  const V limit = splat(d, 110, 750);
  const V low = hn::IfThenElseZero(hn::Lt(hn::Abs(product.high), limit), hn::MulAdd(y, logarithm.low, product.low));
  const V bounded = at_most(at_least(product.high, hn::Neg(limit)), limit);

  const V whole = split_exp(d, bounded).whole;
  const Extended<V> rest = exact_sum(hn::NegMulAdd(whole, hn::Set(d, series::ln2<T>[0]), bounded),
                                     hn::NegMulAdd(whole, hn::Set(d, series::ln2<T>[1]), low));
  const Extended<V> line = exact_sum(one, rest.high);
  const V curve = hn::MulAdd(rest.high * rest.high, polynomial(d, rest.high, series::exp<T>),
                             hn::MulAdd(rest.low, line.high, line.low));
  const V of_zero = hn::IfThenZeroElse(hn::Gt(y, zero), hn::IfThenElse(hn::Lt(y, zero), infinity(d), one));
  const V size = hn::IfThenElse(hn::Eq(x, zero), of_zero, times_power_of_two(d, line.high + curve, whole));

  const V half = y * splat(d, 0.5);
  const V if_whole = hn::IfThenElse(hn::Eq(hn::Round(half), half), size, hn::CopySign(size, x));
  const V if_not = hn::IfThenElse(hn::Lt(x, zero), not_a_number(d), size);
  return {hn::IfThenElse(hn::Eq(hn::Round(y), y), if_whole, if_not), hn::And(hn::IsFinite(x), hn::IsFinite(y))};
}

/// It is exact.
template <class D, class V>
HWY_INLINE Partial<D> fmod(D d, V x, V y) {
  const V a = hn::Abs(x);
  const V b = hn::Abs(y);
  const V quotient = hn::Floor(a / b);  // too large by 1 if the division rounds up to a whole number
  const V rest = hn::NegMulAdd(quotient, b, a);
  return {hn::CopySign(hn::IfThenElse(hn::Lt(rest, hn::Zero(d)), rest + b, rest), x),
          hn::And(hn::Lt(quotient, splat(d, 0x1p23, 0x1p52)), hn::Lt(b, infinity(d)))};
}

template <Intrinsic function, class D, class V>
HWY_INLINE Partial<D> where_ordinary(D d, V x, [[maybe_unused]] V y) {
  using enum Intrinsic;
  if constexpr (function == sin || function == cos || function == tan) return circular<function>(d, x);
  if constexpr (function == asin || function == acos) return arc<function>(d, x);
  if constexpr (function == sinh || function == cosh) return hyperbolic<function>(d, x);
  if constexpr (function == atan) return HWY_NAMESPACE::atan2(d, x, splat(d, 1));
  if constexpr (function == atan2) return HWY_NAMESPACE::atan2(d, x, y);
  if constexpr (function == pow) return HWY_NAMESPACE::pow(d, x, y);
  if constexpr (function == mod) return fmod(d, x, y);
}

template <Intrinsic function, class T>
T from_library(T x, [[maybe_unused]] T y) {
  using enum Intrinsic;
  if constexpr (function == sin) return std::sin(x);
  if constexpr (function == cos) return std::cos(x);
  if constexpr (function == tan) return std::tan(x);
  if constexpr (function == asin) return std::asin(x);
  if constexpr (function == acos) return std::acos(x);
  if constexpr (function == atan) return std::atan(x);
  if constexpr (function == sinh) return std::sinh(x);
  if constexpr (function == cosh) return std::cosh(x);
  if constexpr (function == atan2) return std::atan2(x, y);
  if constexpr (function == pow) return std::pow(x, y);
  if constexpr (function == mod) return std::fmod(x, y);
  if constexpr (function == floor) return std::floor(x);
  if constexpr (function == ceil) return std::ceil(x);
  if constexpr (function == round) return std::rint(x);
}

/// A lane's own arguments decide who computes it, so its bits do not depend on its neighbours.
template <Intrinsic function, class D, class V>
HWY_INLINE V library_function(D d, V x, V y) {
  constexpr auto scalar = &from_library<function, hn::TFromD<D>>;
  if constexpr (has_fma) {
    const Partial<D> fast = where_ordinary<function>(d, x, y);
    if (HWY_LIKELY(hn::AllTrue(d, fast.is_right))) return fast.values;
    return hn::IfThenElse(fast.is_right, fast.values, by_lanes(d, scalar, x, y));
  } else {
    return by_lanes(d, scalar, x, y);
  }
}

/// Whether Highway has instructions for rounding. Its stand-ins lose the sign of a zero, and saturate too early.
inline constexpr bool has_rounding = has_fma || HWY_TARGET == HWY_SSE4;

/// Floor, Ceil or Round.
template <Intrinsic function, class D, class V>
HWY_INLINE V to_whole([[maybe_unused]] D d, V x) {
  if constexpr (!has_rounding) {
    return by_lanes(d, &from_library<function, hn::TFromD<D>>, x, x);
  } else if constexpr (function == Intrinsic::floor) {
    return hn::Floor(x);
  } else {
    return function == Intrinsic::ceil ? hn::Ceil(x) : hn::Round(x);
  }
}
