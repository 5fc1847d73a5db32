// The results of the layers of a 16x8 model, and its depthwise convolution.

/// Stores a vector of `(start + sum) * scale`. A double holds that total exactly.
HWY_INLINE void store_int16_results(const double* starts, const std::int32_t* sums, const float* scales,
                                    const IntegerRounding& rounding, std::int16_t* to) {
  const hn::ScalableTag<double> doubles;
  const auto half = [&](Index first) HWY_ATTR {
    const auto sum = hn::PromoteTo(doubles, hn::LoadU(hn::Half<WordTag>(), sums + first));
    return hn::DemoteTo(hn::Half<Wide>(), hn::Add(hn::LoadU(doubles, starts + first), sum));
  };
  const Floats steps = hn::Mul(hn::Combine(Wide(), half(word_lanes / 2), half(0)), hn::LoadU(Wide(), scales));
  const auto bound = [&](std::int32_t integer)
                         HWY_ATTR { return hn::Set(Wide(), static_cast<float>(integer - rounding.zero_point)); };
  const Words whole =
      hn::ConvertTo(WordTag(), hn::Round(at_most(at_least(steps, bound(rounding.low)), bound(rounding.high))));
  const hn::Rebind<std::int16_t, WordTag> shorts;
  hn::StoreU(hn::DemoteTo(shorts, hn::Add(whole, hn::Set(WordTag(), rounding.zero_point))), shorts, to);
}

template <int vectors>
HWY_INLINE void int16_depthwise_channels(const Int16DepthwisePixel& pixel, Index& c) {
  const Rescaling& rescaling = *pixel.rescaling;
  const IntegerRounding rounding = rescaling.rounding;
  for (; c + vectors * word_lanes <= pixel.channels; c += vectors * word_lanes) {
    Sums<WordTag, 1, vectors> sums;
    sums.clear();
    for (const auto& [inputs, weights] : pixel.taps) {
      RUNNEL_UNROLL for (int v = 0; v < vectors; ++v) {
        const auto x = hn::LoadU(hn::Rebind<std::int16_t, WordTag>(), inputs + c + v * word_lanes);
        SingleDot::add(sums.at[v], hn::PromoteTo(WordTag(), x), SingleDot::load(weights + c + v * word_lanes));
      }
    }
    std::array<std::int32_t, vectors * word_lanes> totals;
    sums.store(totals.data(), 0);
    for (Index i = 0; i < vectors * word_lanes; i += word_lanes) {
      store_int16_results(&rescaling.wide_bias[c + i], &totals[i], &rescaling.scales[c + i], rounding,
                          pixel.output + c + i);
    }
  }
}

inline void int16_depthwise_vector_loop(const Int16DepthwisePixel& pixel) {
  Index c = 0;
  if (pixel.multiplier == 1) {
    int16_depthwise_channels<4>(pixel, c);
    int16_depthwise_channels<1>(pixel, c);
  }
  portable_int16_depthwise(pixel, c);
}
