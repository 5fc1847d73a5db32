// Depthwise convolution, with vectors across the channels.

/// `pixels` neighbouring outputs from `x` on. Only a single pixel may reach into the padding.
template <class D, int pixels, class T>
HWY_INLINE void depthwise_pixels(const DepthwiseLine<T>& line, Index x) {
  const D d;
  const Index channels = line.channels;
  const Index height = line.height;
  const Index width = line.x.filter;
  const Index origin = line.x.origin(x);
  const Index pixel_step = pixels > 1 ? line.x.stride * channels : 0;
  const Index dilation = line.x.dilation;
  for (Index next = 0; next < channels; next += lanes_of<D>) {
    const Index c = std::min(next, channels - lanes_of<D>);  // the last vector may overlap the one before
    Sums<D, pixels, 1> sums;
    sums.clear();
    const T* filter = line.filter + c;
    for (Index i = 0; i < height; ++i) {
      for (Index j = 0, column = origin; j < width; ++j, column += dilation, filter += channels) {
        const bool inside = pixels > 1 || (column >= 0 && column < line.x.input);
        const T* input = (inside ? line.lines[i] + column * channels : line.zeros) + c;
        const auto weight = hn::LoadU(d, filter);
        RUNNEL_UNROLL for (int p = 0; p < pixels; ++p) {
          sums.at[p] = hn::MulAdd(hn::LoadU(d, input + p * pixel_step), weight, sums.at[p]);
        }
      }
    }
    sums.apply_epilogue(line.epilogue, c, x * channels + c, channels);
    sums.store(line.output + x * channels + c, channels);
  }
}

/// The outputs from the first up to, and without, the second read no padding.
inline std::pair<Index, Index> unpadded_outputs(const WindowAxis& x) {
  const Index room = x.input + x.pad_before - x.span();
  return {ceil_div(std::max<Index>(x.pad_before, 0), x.stride), room < 0 ? 0 : std::min(room / x.stride + 1, x.output)};
}

template <class D, class T>
HWY_NOINLINE void depthwise_line(const DepthwiseLine<T> line) {
  constexpr int group = 4;
  const auto [first, end] = unpadded_outputs(line.x);
  for (Index x = 0; x < line.x.output;) {
    if (x >= first && x < end && end - first >= group) {
      x = std::min(x, end - group);
      depthwise_pixels<D, group>(line, x);
      x += group;
    } else {
      depthwise_pixels<D, 1>(line, x++);
    }
  }
}

/// Adds one line of the input, times a line of the filter for each of the outputs that it reaches. It loads each input
/// once for all its taps. `upper` and `lower` are null for an output line that it does not reach.
template <int stride, class D, int pixels, int size>
HWY_INLINE void add_depthwise_line(const float* const* inputs, Index offset, Sums<D, pixels, 1>* upper,
                                   const Sums<D, size, 1>& upper_taps, Sums<D, pixels, 1>* lower,
                                   const Sums<D, size, 1>& lower_taps) {
  RUNNEL_UNROLL for (int j = 0; j < (pixels - 1) * stride + size; ++j) {
    const auto input = hn::LoadU(D(), inputs[j] + offset);
    RUNNEL_UNROLL for (int tap = 0; tap < size; ++tap) {
      const int p = (j - tap) / stride;
      if (j < tap || (j - tap) % stride != 0 || p >= pixels) continue;
      if (upper != nullptr) accumulate(upper->at[p], input, upper_taps.at[tap]);
      if (lower != nullptr) accumulate(lower->at[p], input, lower_taps.at[tap]);
    }
  }
}

/// Runs of neighbouring outputs, from `x` on, of a square filter without dilation. Only a single run may reach into the
/// padding. Two lines at once need a third fewer loads or less, and have enough sums to hide a multiply-add's latency.
template <int pixels, int size, int stride, bool is_pair>
HWY_NOINLINE void depthwise_run(const DepthwiseLine<float> line, Index x, Index runs) {
  using D = hn::ScalableTag<float>;
  constexpr int span = (pixels - 1) * stride + size;
  constexpr int height = is_pair ? size + 1 : size;
  const Index channels = line.channels;
  const Index origin = line.x.origin(x);
  std::array<std::array<const float*, span>, height> inputs;
  for (int i = 0; i < height; ++i) {
    RUNNEL_UNROLL for (int j = 0; j < span; ++j) {
      const bool inside = static_cast<std::size_t>(origin + j) < static_cast<std::size_t>(line.x.input);
      inputs[i][j] = inside ? line.lines[i] + (origin + j) * channels : line.zeros;
    }
  }
  for (Index start = 0; start < runs * pixels * channels; start += pixels * channels) {
    for (Index next = 0; next < channels; next += lanes_of<D>) {
      const Index c = std::min(next, channels - lanes_of<D>);
      const Index offset = start * stride + c;
      Sums<D, pixels, 1> upper;
      Sums<D, pixels, 1> lower;
      Sums<D, size, 1> taps;
      Sums<D, pixels, 1>* const neither = nullptr;
      upper.clear();
      if constexpr (is_pair) {
        lower.clear();
        taps.load(line.filter + c, channels);
        add_depthwise_line<stride>(inputs[0].data(), offset, &upper, taps, neither, taps);
        RUNNEL_UNROLL for (int i = 1; i < size; ++i) {
          const Sums<D, size, 1> previous = taps;
          taps.load(line.filter + i * size * channels + c, channels);
          add_depthwise_line<stride>(inputs[i].data(), offset, &upper, taps, &lower, previous);
        }
        add_depthwise_line<stride>(inputs[size].data(), offset, neither, taps, &lower, taps);
      } else {
        for (int i = 0; i < size; ++i) {
          taps.load(line.filter + i * size * channels + c, channels);
          add_depthwise_line<stride>(inputs[i].data(), offset, &upper, taps, neither, taps);
        }
      }
      Index position = x * channels + start + c;
      upper.apply_epilogue(line.epilogue, c, position, channels);
      upper.store(line.output + position, channels);
      if constexpr (is_pair) {
        position += line.x.output * channels;
        lower.apply_epilogue(line.epilogue, c, position, channels);
        lower.store(line.output + position, channels);
      }
    }
  }
}

inline constexpr int short_depthwise_run = 4;
inline constexpr int long_depthwise_run = 7;  // with seven taps and an input, it fills 16 registers

/// The last run may overlap the one before.
template <int size, int stride, bool is_pair>
void depthwise_runs(const DepthwiseLine<float>& line) {
  const Index count = line.x.output;
  const auto [first, end] = unpadded_outputs(line.x);
  for (Index x = 0; x < count;) {
    if (is_pair || (count - x > short_depthwise_run && count >= long_depthwise_run)) {
      x = std::min(x, count - long_depthwise_run);
      const Index runs = x >= first ? std::max<Index>((end - x) / long_depthwise_run, 1) : 1;
      depthwise_run<long_depthwise_run, size, stride, is_pair>(line, x, runs);
      x += runs * long_depthwise_run;
    } else {
      depthwise_run<short_depthwise_run, size, stride, false>(line, std::min(x, count - short_depthwise_run), 1);
      x += short_depthwise_run;
    }
  }
}

/// Returns false if there is no such loop for this filter.
template <bool is_pair>
bool depthwise_square(const DepthwiseLine<float>& line) {
  const WindowAxis& x = line.x;
  if (line.height != x.filter || x.dilation != 1 || line.channels < lanes_of<hn::ScalableTag<float>>) return false;
  if (x.output < (is_pair ? long_depthwise_run : short_depthwise_run)) return false;
  const auto runs = [&]<int size, int stride>() HWY_ATTR {
    if (x.filter != size || x.stride != stride) return false;
    depthwise_runs<size, stride, is_pair>(line);
    return true;
  };
  if (runs.template operator()<3, 1>() || runs.template operator()<5, 1>() || runs.template operator()<7, 1>())
    return true;
  if constexpr (!is_pair) return runs.template operator()<3, 2>() || runs.template operator()<5, 2>();
  return false;
}

template <class T>
void depthwise_single_line(const DepthwiseLine<T>& line) {
  using Widest = hn::ScalableTag<T>;
  using Short = hn::CappedTag<T, 16 / sizeof(T)>;
  if (line.channels < lanes_of<Short>) return depthwise_line<hn::CappedTag<T, 1>>(line);
  if (line.channels < lanes_of<Widest>) return depthwise_line<Short>(line);
  if constexpr (std::same_as<T, float>) {
    if (depthwise_square<false>(line)) return;
  }
  depthwise_line<Widest>(line);
}

template <class T>
void depthwise_loop(const DepthwiseLine<T>& line) {
  if constexpr (std::same_as<T, float> && vector_registers >= 32) {
    if (line.is_pair && depthwise_square<true>(line)) return;
  }
  depthwise_single_line(line);
  if (!line.is_pair) return;
  DepthwiseLine<T> second = line;
  const Index width = line.x.output * line.channels;
  ++second.lines;
  second.output += width;
  if (second.epilogue.residual != nullptr) second.epilogue.residual += width;
  depthwise_single_line(second);
}
