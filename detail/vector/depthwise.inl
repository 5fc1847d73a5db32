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

template <class D, class T>
HWY_NOINLINE void depthwise_line(const DepthwiseLine<T> line) {
  constexpr int group = 4;
  // The outputs from `first` up to `end` read no padding at the sides.
  const Index first = ceil_div(std::max<Index>(line.x.pad_before, 0), line.x.stride);
  const Index room = line.x.input + line.x.pad_before - line.x.span();
  const Index end = room < 0 ? 0 : std::min(room / line.x.stride + 1, line.x.output);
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

/// Neighbouring outputs of a square filter without dilation, which load each input once for all its taps.
template <int pixels, int size, int stride>
HWY_NOINLINE void depthwise_run(const DepthwiseLine<float>& line, Index x) {
  using D = hn::ScalableTag<float>;
  constexpr int span = (pixels - 1) * stride + size;
  const Index channels = line.channels;
  const Index origin = line.x.origin(x);
  std::array<std::array<const float*, span>, size> inputs;
  for (int i = 0; i < size; ++i) {
    RUNNEL_UNROLL for (int j = 0; j < span; ++j) {
      const bool inside = static_cast<std::size_t>(origin + j) < static_cast<std::size_t>(line.x.input);
      inputs[i][j] = inside ? line.lines[i] + (origin + j) * channels : line.zeros;
    }
  }
  for (Index next = 0; next < channels; next += lanes_of<D>) {
    const Index c = std::min(next, channels - lanes_of<D>);
    Sums<D, pixels, 1> sums;
    sums.clear();
    for (int i = 0; i < size; ++i) {
      Sums<D, size, 1> taps;
      taps.load(line.filter + i * size * channels + c, channels);
      RUNNEL_UNROLL for (int j = 0; j < span; ++j) {
        const auto input = hn::LoadU(D(), inputs[i][j] + c);
        RUNNEL_UNROLL for (int tap = 0; tap < size; ++tap) {
          const int p = (j - tap) / stride;
          if (j >= tap && (j - tap) % stride == 0 && p < pixels) accumulate(sums.at[p], input, taps.at[tap]);
        }
      }
    }
    sums.apply_epilogue(line.epilogue, c, x * channels + c, channels);
    sums.store(line.output + x * channels + c, channels);
  }
}

inline constexpr int short_depthwise_run = 4;
inline constexpr int long_depthwise_run = 7;  // with five taps and the epilogue, it fills 16 registers

/// The last run may overlap the one before.
template <int size, int stride>
void depthwise_runs(const DepthwiseLine<float>& line) {
  const Index count = line.x.output;
  for (Index x = 0; x < count;) {
    if (count - x > short_depthwise_run && count >= long_depthwise_run) {
      depthwise_run<long_depthwise_run, size, stride>(line, std::min(x, count - long_depthwise_run));
      x += long_depthwise_run;
    } else {
      depthwise_run<short_depthwise_run, size, stride>(line, std::min(x, count - short_depthwise_run));
      x += short_depthwise_run;
    }
  }
}

template <class T>
void depthwise_loop(const DepthwiseLine<T>& line) {
  using Widest = hn::ScalableTag<T>;
  using Short = hn::CappedTag<T, 16 / sizeof(T)>;
  if (line.channels < lanes_of<Short>) return depthwise_line<hn::CappedTag<T, 1>>(line);
  if (line.channels < lanes_of<Widest>) return depthwise_line<Short>(line);
  if constexpr (std::same_as<T, float>) {
    const WindowAxis& x = line.x;
    if (line.height == x.filter && x.dilation == 1 && x.stride <= 2 && x.output >= short_depthwise_run) {
      if (x.filter == 3) return x.stride == 1 ? depthwise_runs<3, 1>(line) : depthwise_runs<3, 2>(line);
      if (x.filter == 5) return x.stride == 1 ? depthwise_runs<5, 1>(line) : depthwise_runs<5, 2>(line);
    }
  }
  depthwise_line<Widest>(line);
}
