// What each `Intrinsic` computes of a vector. The arithmetic ones round as their ops' `apply` does.

template <Intrinsic function, Intrinsic... others>
inline constexpr bool is_among = ((function == others) || ...);

/// Whether a function takes only a few instructions.
constexpr bool is_short(Intrinsic function) {
  using enum Intrinsic;
  constexpr std::array functions = {relu,    relu6,   leaky_relu,         abs,           negate,
                                    square,  add,     subtract,           multiply,      divide,
                                    maximum, minimum, squared_difference, relu_gradient, relu6_gradient};
  return std::ranges::count(functions, function) > 0;
}

template <Intrinsic function, class D, class V>
HWY_INLINE V unary(D d, V x, [[maybe_unused]] float parameter) {
  using enum Intrinsic;
  [[maybe_unused]] const V zero = hn::Zero(d);
  [[maybe_unused]] const V one = splat(d, 1);
  if constexpr (function == relu) return at_least(x, zero);
  if constexpr (function == relu6) return at_most(at_least(x, zero), splat(d, 6));
  if constexpr (function == leaky_relu) return hn::IfThenElse(hn::Gt(x, zero), x, x * splat(d, parameter));
  if constexpr (function == elu) return hn::IfThenElse(hn::Lt(x, zero), expm1_of_negative(d, x), x);
  if constexpr (function == selu) {
    return hn::IfThenElse(hn::Lt(x, zero), expm1_of_negative(d, x) * splat(d, ops::Selu::scale_alpha),
                          x * splat(d, ops::Selu::scale));
  }
  if constexpr (function == sigmoid) return HWY_NAMESPACE::sigmoid(d, x);
  if constexpr (function == tanh) return HWY_NAMESPACE::tanh(d, x);
  if constexpr (function == softplus) return HWY_NAMESPACE::softplus(d, x);
  if constexpr (function == softsign) return x / (hn::Abs(x) + one);
  if constexpr (function == exp) return HWY_NAMESPACE::exp(d, x);
  if constexpr (function == expm1) return HWY_NAMESPACE::expm1(d, x);
  if constexpr (function == log) return HWY_NAMESPACE::log(d, x);
  if constexpr (function == log1p) return HWY_NAMESPACE::log1p(d, x);
  if constexpr (function == atanh) return HWY_NAMESPACE::atanh(d, x);
  if constexpr (function == erf) return HWY_NAMESPACE::erf(d, x);
  if constexpr (function == erfc) return HWY_NAMESPACE::erfc(d, x);
  if constexpr (is_among<function, sin, cos, tan, asin, acos, atan, sinh, cosh>)
    return library_function<function>(d, x, x);
  if constexpr (is_among<function, floor, ceil, round>) return to_whole<function>(d, x);
  if constexpr (function == sqrt) return hn::Sqrt(x);
  if constexpr (function == rsqrt) return one / hn::Sqrt(x);
  if constexpr (function == reciprocal) return one / x;
  if constexpr (function == abs) return hn::Abs(x);
  if constexpr (function == negate) return hn::Neg(x);
  if constexpr (function == square) return x * x;
  if constexpr (function == sign) return hn::IfThenElse(hn::Gt(hn::Abs(x), zero), hn::CopySign(one, x), hn::Abs(x));
}

/// The gradient of a function, given its result.
template <Intrinsic function, class D, class V>
HWY_INLINE V gradient_from_result([[maybe_unused]] D d, V y, V dy) {
  using enum Intrinsic;
  if constexpr (function == tanh_gradient) return dy * (splat(d, 1) - rounded(y * y));
  if constexpr (function == sigmoid_gradient) return dy * y * (splat(d, 1) - y);
  if constexpr (function == sqrt_gradient) return splat(d, 0.5) * dy / y;
  if constexpr (function == rsqrt_gradient) return splat(d, -0.5) * (dy * y) * (y * y);
  if constexpr (function == reciprocal_gradient) return hn::Neg(dy) * y * y;
}

/// The gradient of an activation, given its input or, for Elu and Selu, its result.
template <Intrinsic function, class D, class V>
HWY_INLINE V gradient_from_feature(D d, V dy, V x, [[maybe_unused]] float parameter) {
  using enum Intrinsic;
  [[maybe_unused]] const V zero = hn::Zero(d);
  [[maybe_unused]] const V one = splat(d, 1);
  if constexpr (function == relu_gradient) return dy * hn::IfThenElseZero(hn::Gt(x, zero), one);
  if constexpr (function == relu6_gradient) {
    return dy * hn::IfThenElseZero(hn::And(hn::Gt(x, zero), hn::Lt(x, splat(d, 6))), one);
  }
  if constexpr (function == leaky_relu_gradient) return dy * hn::IfThenElse(hn::Gt(x, zero), one, splat(d, parameter));
  if constexpr (function == elu_gradient) return dy * (hn::IfThenElseZero(hn::Lt(x, zero), x) + one);
  if constexpr (function == selu_gradient) {
    return dy * hn::IfThenElse(hn::Lt(x, zero), x + splat(d, ops::Selu::scale_alpha), splat(d, ops::Selu::scale));
  }
  if constexpr (function == softplus_gradient) return dy / (rounded(HWY_NAMESPACE::exp(d, hn::Neg(x))) + one);
  if constexpr (function == softsign_gradient) return dy / ((hn::Abs(x) + one) * (hn::Abs(x) + one));
}

template <Intrinsic function, class V>
HWY_INLINE V binary(V x, V y, [[maybe_unused]] float parameter = 0) {
  using enum Intrinsic;
  [[maybe_unused]] const hn::DFromV<V> d;
  [[maybe_unused]] const V zero = hn::Zero(d);
  if constexpr (function == add) return x + y;
  if constexpr (function == subtract) return x - y;
  if constexpr (function == multiply) return x * y;
  if constexpr (function == divide) return x / y;
  if constexpr (function == maximum) return hn::IfThenElse(hn::IsNaN(y), y, at_least(x, y));
  if constexpr (function == minimum) return hn::IfThenElse(hn::IsNaN(y), y, at_most(x, y));
  if constexpr (function == squared_difference) return (x - y) * (x - y);
  if constexpr (function == multiply_no_nan) return hn::IfThenZeroElse(hn::Eq(y, zero), x * y);
  if constexpr (function == divide_no_nan) return hn::IfThenZeroElse(hn::Eq(y, zero), x / y);
  if constexpr (function == xdivy) return hn::IfThenElse(hn::Eq(x, zero), x, x / y);
  if constexpr (function == xlogy) return hn::IfThenElse(hn::Eq(x, zero), x, x * HWY_NAMESPACE::log(d, y));
  if constexpr (function == xlog1py) return hn::IfThenElse(hn::Eq(x, zero), x, x * HWY_NAMESPACE::log1p(d, y));
  if constexpr (function == floor_divide) return to_whole<floor>(d, x / y);
  if constexpr (function == truncate_divide) return hn::CopySign(to_whole<floor>(d, hn::Abs(x / y)), x / y);
  if constexpr (is_among<function, pow, atan2, mod>) return library_function<function>(d, x, y);
  if constexpr (function == floor_mod) {
    const V rest = library_function<mod>(d, x, y);
    const auto differs = hn::AndNot(hn::Eq(rest, zero), hn::Xor(hn::Lt(rest, zero), hn::Lt(y, zero)));
    return hn::IfThenElse(differs, rest + y, rest);
  }
  if constexpr (is_among<function, tanh_gradient, sigmoid_gradient, sqrt_gradient, rsqrt_gradient,
                         reciprocal_gradient>) {
    return gradient_from_result<function>(d, x, y);
  }
  if constexpr (is_among<function, relu_gradient, relu6_gradient, leaky_relu_gradient, elu_gradient, selu_gradient,
                         softplus_gradient, softsign_gradient>) {
    return gradient_from_feature<function>(d, x, y, parameter);
  }
}

constexpr bool is_comparison(Intrinsic function) { return function >= Intrinsic::equal; }

template <Intrinsic function, class V>
HWY_INLINE auto comparison(V x, V y) {
  using enum Intrinsic;
  if constexpr (function == equal) return hn::Eq(x, y);
  if constexpr (function == not_equal) return hn::Not(hn::Eq(x, y));  // Highway's `Ne` may be false for a NaN
  if constexpr (function == less) return hn::Lt(x, y);
  if constexpr (function == less_equal) return hn::Le(x, y);
  if constexpr (function == greater) return hn::Gt(x, y);
  if constexpr (function == greater_equal) return hn::Ge(x, y);
}
