// The stages of a Fourier transform.

template <class D>
struct ComplexLanes {
  hn::Vec<D> real;
  hn::Vec<D> imaginary;

  // An implicit constructor would lack this target's attributes, which the vectors' own need on Arm.
  HWY_INLINE ComplexLanes() {}  // NOLINT(modernize-use-equals-default)
  HWY_INLINE ComplexLanes(hn::Vec<D> x, hn::Vec<D> y) : real(x), imaginary(y) {}

  HWY_INLINE ComplexLanes plus(const ComplexLanes& other) const {
    return {hn::Add(real, other.real), hn::Add(imaginary, other.imaginary)};
  }
  HWY_INLINE ComplexLanes minus(const ComplexLanes& other) const {
    return {hn::Sub(real, other.real), hn::Sub(imaginary, other.imaginary)};
  }
  HWY_INLINE ComplexLanes times_i() const { return {hn::Neg(imaginary), real}; }
  HWY_INLINE ComplexLanes plus_multiple(const ComplexLanes& other, hn::TFromD<D> factor) const {
    const auto by = hn::Set(D(), factor);
    return {hn::MulAdd(other.real, by, real), hn::MulAdd(other.imaginary, by, imaginary)};
  }
  HWY_INLINE ComplexLanes times(std::complex<hn::TFromD<D>> factor) const {
    const auto x = hn::Set(D(), factor.real());
    const auto y = hn::Set(D(), factor.imag());
    return {hn::NegMulAdd(imaginary, y, hn::Mul(real, x)), hn::MulAdd(imaginary, x, hn::Mul(real, y))};
  }
};

template <class T, std::size_t radix>
using Roots = std::array<std::complex<T>, radix>;

/// The transform of `radix` points, whose roots of unity are given.
template <class D, std::size_t radix>
HWY_INLINE std::array<ComplexLanes<D>, radix> butterfly(const std::array<ComplexLanes<D>, radix>& x,
                                                        const Roots<hn::TFromD<D>, radix>& roots) {
  if constexpr (radix == 2) {
    return {x[0].plus(x[1]), x[0].minus(x[1])};
  } else if constexpr (radix == 4) {
    const auto even_sum = x[0].plus(x[2]);
    const auto even_difference = x[0].minus(x[2]);
    const auto odd_sum = x[1].plus(x[3]);
    const auto turned = x[1].minus(x[3]).times_i();
    return {even_sum.plus(odd_sum), even_difference.minus(turned), even_sum.minus(odd_sum),
            even_difference.plus(turned)};
  } else {
    // The roots of a point and of its mirror image are conjugates, so the two share their products.
    std::array<ComplexLanes<D>, radix> y = x;
    RUNNEL_UNROLL for (std::size_t j = 1; j <= radix / 2; ++j) {
      y[0] = y[0].plus(x[j].plus(x[radix - j]));
      ComplexLanes<D> cosines = x[0];
      ComplexLanes<D> sines{hn::Zero(D()), hn::Zero(D())};
      RUNNEL_UNROLL for (std::size_t k = 1; k <= radix / 2; ++k) {
        cosines = cosines.plus_multiple(x[k].plus(x[radix - k]), roots[j * k % radix].real());
        sines = sines.plus_multiple(x[k].minus(x[radix - k]), roots[j * k % radix].imag());
      }
      y[j] = cosines.plus(sines.times_i());
      y[radix - j] = cosines.minus(sines.times_i());
    }
    return y;
  }
}

/// Does each run from `first` on, as far as it fills whole vectors. It returns where it ended.
template <std::size_t radix, class D, class T>
HWY_INLINE Index fft_stage_part(const FftStage<T> stage, Index first) {
  constexpr auto points = static_cast<Index>(radix);
  const D d;
  const Index last = first + (stage.run - first) / lanes_of<D> * lanes_of<D>;
  Roots<T, radix> roots;
  for (Index j = 0; j < points; ++j) roots[j] = stage.roots[j * stage.groups * stage.root_step];
  for (Index group = 0; group < stage.groups && first < last; ++group) {
    Roots<T, radix> twiddles;
    RUNNEL_UNROLL for (Index j = 1; j < points; ++j) twiddles[j] = stage.roots[j * group * stage.root_step];
    for (Index i = first; i < last; i += lanes_of<D>) {
      std::array<ComplexLanes<D>, radix> x{};
      RUNNEL_UNROLL for (Index k = 0; k < points; ++k) {
        const Index at = (k * stage.groups + group) * stage.run + i;
        x[k] = {hn::LoadU(d, stage.from.real + at), hn::LoadU(d, stage.from.imaginary + at)};
      }
      const std::array<ComplexLanes<D>, radix> y = butterfly<D, radix>(x, roots);
      RUNNEL_UNROLL for (Index j = 0; j < points; ++j) {
        const Index at = (group * points + j) * stage.run + i;
        const ComplexLanes<D> turned = j == 0 ? y[j] : y[j].times(twiddles[j]);
        hn::StoreU(turned.real, d, stage.to.real + at);
        hn::StoreU(turned.imaginary, d, stage.to.imaginary + at);
      }
    }
  }
  return last;
}

template <class T, std::size_t radix>
void fft_stage_loop(const FftStage<T>& stage) {
  const Index done = fft_stage_part<radix, hn::ScalableTag<T>>(stage, 0);
  if constexpr (lanes_of<hn::ScalableTag<T>> > 1) fft_stage_part<radix, hn::CappedTag<T, 1>>(stage, done);
}
