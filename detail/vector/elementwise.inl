// The float32 loops of the elementwise ops that have an `intrinsic`.

template <Intrinsic function, class D, class V>
HWY_INLINE V unary(D d, V x, [[maybe_unused]] float parameter) {
  using enum Intrinsic;
  [[maybe_unused]] const V zero = hn::Zero(d);
  [[maybe_unused]] const V one = hn::Set(d, 1.0F);
  if constexpr (function == relu) return at_least(x, zero);
  if constexpr (function == relu6) return at_most(at_least(x, zero), hn::Set(d, 6.0F));
  if constexpr (function == leaky_relu) return hn::IfThenElse(hn::Gt(x, zero), x, hn::Mul(x, hn::Set(d, parameter)));
  if constexpr (function == elu) return hn::IfThenElse(hn::Lt(x, zero), expm1(d, at_most(x, zero)), x);
  if constexpr (function == selu) {
    return hn::IfThenElse(hn::Lt(x, zero),
                          hn::Mul(expm1(d, at_most(x, zero)), hn::Set(d, static_cast<float>(ops::Selu::scale_alpha))),
                          hn::Mul(x, hn::Set(d, static_cast<float>(ops::Selu::scale))));
  }
  if constexpr (function == sigmoid) return HWY_NAMESPACE::sigmoid(d, x);
  if constexpr (function == tanh) return HWY_NAMESPACE::tanh(d, x);
  if constexpr (function == softplus) return HWY_NAMESPACE::softplus(d, x);
  if constexpr (function == softsign) return hn::Div(x, hn::Add(hn::Abs(x), one));
  if constexpr (function == exp) return HWY_NAMESPACE::exp(d, x);
  if constexpr (function == log) return HWY_NAMESPACE::log(d, x);
  if constexpr (function == erf) return HWY_NAMESPACE::erf(d, x);
  if constexpr (function == erfc) return HWY_NAMESPACE::erfc(d, x);
  if constexpr (function == sqrt) return hn::Sqrt(x);
  if constexpr (function == rsqrt) return hn::Div(one, hn::Sqrt(x));
  if constexpr (function == abs) return hn::Abs(x);
  if constexpr (function == negate) return hn::Neg(x);
  if constexpr (function == square) return hn::Mul(x, x);
}

template <Intrinsic function, class V>
HWY_INLINE V binary(V x, V y) {
  using enum Intrinsic;
  if constexpr (function == add) return hn::Add(x, y);
  if constexpr (function == subtract) return hn::Sub(x, y);
  if constexpr (function == multiply) return hn::Mul(x, y);
  if constexpr (function == divide) return hn::Div(x, y);
  if constexpr (function == maximum) return hn::IfThenElse(hn::IsNaN(y), y, at_least(x, y));
  if constexpr (function == minimum) return hn::IfThenElse(hn::IsNaN(y), y, at_most(x, y));
  if constexpr (function == squared_difference) return hn::Mul(hn::Sub(x, y), hn::Sub(x, y));
  if constexpr (function == relu_gradient || function == relu6_gradient) {
    const hn::DFromV<V> d;
    auto passes = hn::Gt(y, hn::Zero(d));
    if constexpr (function == relu6_gradient) passes = hn::And(passes, hn::Lt(y, hn::Set(d, 6.0F)));
    return hn::Mul(x, hn::IfThenElseZero(passes, hn::Set(d, 1.0F)));
  }
}

// A loop ends in ever narrower vectors, so that it touches nothing past its last element.
using Wide = hn::ScalableTag<float>;
using Narrow = hn::CappedTag<float, 4>;
using Single = hn::CappedTag<float, 1>;
inline constexpr bool has_narrow = lanes_of<Wide> > 4;
inline constexpr bool has_single = lanes_of<Wide> > 1;

template <Intrinsic function, class D>
HWY_INLINE void unary_run(const float* x, float* y, Index& i, Index count, float parameter) {
  for (const D d; i + lanes_of<D> <= count; i += lanes_of<D>) {
    hn::StoreU(unary<function>(d, hn::LoadU(d, x + i), parameter), d, y + i);
  }
}

template <Intrinsic function>
void unary_loop(const void* from, void* to, Index count, float parameter) {
  const auto* x = static_cast<const float*>(from);
  auto* y = static_cast<float*>(to);
  Index i = 0;
  unary_run<function, Wide>(x, y, i, count, parameter);
  if constexpr (has_narrow) unary_run<function, Narrow>(x, y, i, count, parameter);
  if constexpr (has_single) unary_run<function, Single>(x, y, i, count, parameter);
}

template <Intrinsic function, bool x_moves, bool y_moves, class D>
HWY_INLINE void binary_run(const float* x, const float* y, float* z, Index& i, Index count) {
  const D d;
  const auto fixed = hn::Set(d, x_moves ? *y : *x);
  for (; i + lanes_of<D> <= count; i += lanes_of<D>) {
    hn::StoreU(binary<function>(x_moves ? hn::LoadU(d, x + i) : fixed, y_moves ? hn::LoadU(d, y + i) : fixed), d,
               z + i);
  }
}

template <Intrinsic function, bool x_moves, bool y_moves>
HWY_INLINE void binary_rows(const BinaryBlock block) {
  for (Index row = 0; row < block.rows; ++row) {
    const float* x = static_cast<const float*>(block.x) + row * block.x_row_stride;
    const float* y = static_cast<const float*>(block.y) + row * block.y_row_stride;
    float* z = static_cast<float*>(block.z) + row * block.columns;
    Index i = 0;
    binary_run<function, x_moves, y_moves, Wide>(x, y, z, i, block.columns);
    if constexpr (has_narrow) {
      binary_run<function, x_moves, y_moves, Narrow>(x, y, z, i, block.columns);
    }
    if constexpr (has_single) {
      binary_run<function, x_moves, y_moves, Single>(x, y, z, i, block.columns);
    }
  }
}

template <Intrinsic function>
HWY_NOINLINE void broadcasting_loop(const BinaryBlock& block) {
  if (block.x_moves && block.y_moves) {
    binary_rows<function, true, true>(block);
  } else if (block.x_moves) {
    binary_rows<function, true, false>(block);
  } else {
    binary_rows<function, false, true>(block);
  }
}

/// For a few elements, setting up the loop over rows would take longer than they do.
template <Intrinsic function>
void binary_loop(const BinaryBlock& block) {
  if (block.rows != 1 || !block.x_moves || !block.y_moves) return broadcasting_loop<function>(block);
  binary_rows<function, true, true>({.x = block.x, .y = block.y, .z = block.z, .columns = block.columns});
}
