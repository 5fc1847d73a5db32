// `update::Adam` for float32. It is the commonest optimiser, and its roots and quotients take longer than its memory.

/// With AVX-512 a root keeps the divider busy for twice as long as a quotient, so it is refined from an estimate.
template <class V>
HWY_INLINE V quick_root(V x) {
  if constexpr (HWY_TARGET == HWY_AVX3) {
    const Wide d;
    const V inverse = hn::ApproximateReciprocalSqrt(x);
    const V root = hn::Mul(x, inverse);
    const V refined = hn::MulAdd(hn::NegMulAdd(root, root, x), hn::Mul(inverse, hn::Set(d, 0.5F)), root);
    const V infinity = hn::Set(d, std::numeric_limits<float>::infinity());
    return hn::IfThenElse(hn::Or(hn::Eq(x, hn::Zero(d)), hn::Eq(x, infinity)), x, refined);
  } else {
    return hn::Sqrt(x);
  }
}

/// `count` is a multiple of the lanes.
HWY_INLINE void adam_vectors(const UpdateRun& run, float* var, float* m, float* v, const float* gradient, Index count) {
  const Wide d;
  const auto scalar = [&run](int i) { return static_cast<float>(run.scalars[i]); };
  const auto alpha = hn::Set(d, scalar(2) * std::sqrt(1 - scalar(1)) / (1 - scalar(0)));
  const auto beta1 = hn::Set(d, scalar(3));
  const auto share1 = hn::Set(d, 1 - scalar(3));
  const auto share2 = hn::Set(d, 1 - scalar(4));
  const auto epsilon = hn::Set(d, scalar(5));
  const bool nesterov = run.flag;
  for (Index i = 0; i < count; i += lanes_of<Wide>) {
    const auto g = hn::LoadU(d, gradient + i);
    auto mean = hn::LoadU(d, m + i);
    auto square = hn::LoadU(d, v + i);
    const auto weight = hn::LoadU(d, var + i);
    mean = hn::MulAdd(hn::Sub(g, mean), share1, mean);
    square = hn::MulAdd(hn::MulSub(g, g, square), share2, square);
    const auto direction = nesterov ? hn::MulAdd(g, share1, hn::Mul(beta1, mean)) : mean;
    hn::StoreU(hn::Sub(weight, hn::Div(hn::Mul(direction, alpha), hn::Add(quick_root(square), epsilon))), d, var + i);
    hn::StoreU(mean, d, m + i);
    hn::StoreU(square, d, v + i);
  }
}

/// The last elements fill a whole vector too, so that their bits do not depend on where a run ends.
inline void adam_loop(const UpdateRun& run) {
  constexpr Index lanes = lanes_of<Wide>;
  const auto variable = [&run](int i) { return static_cast<float*>(run.variables[i]); };
  const auto* gradient = static_cast<const float*>(run.gradient);
  const Index whole = run.count / lanes * lanes;
  adam_vectors(run, variable(0), variable(1), variable(2), gradient, whole);
  if (whole == run.count) return;
  std::array<std::array<float, lanes>, 4> rest{};
  for (int i = 0; i < 4; ++i) std::copy_n((i < 3 ? variable(i) : gradient) + whole, run.count - whole, rest[i].begin());
  adam_vectors(run, rest[0].data(), rest[1].data(), rest[2].data(), rest[3].data(), lanes);
  for (int i = 0; i < 3; ++i) std::copy_n(rest[i].begin(), run.count - whole, variable(i) + whole);
}
