// Depthwise convolution, with vectors across the channels.

/// `pixels` neighbouring outputs from `x` on. `size` is that of a square filter, or 0 for any. Only a single pixel may
/// reach into the padding.
template <class D, int pixels, int size, class T>
HWY_INLINE void depthwise_pixels(const DepthwiseLine<T>& line, Index x) {
  const D d;
  const Index channels = line.channels;
  const Index height = size > 0 ? size : line.height;
  const Index width = size > 0 ? size : line.x.filter;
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
    sums.finish(line.finish, c, x * channels + c, channels);
    sums.store(line.output + x * channels + c, channels);
  }
}

template <class D, int size, class T>
HWY_NOINLINE void depthwise_line(const DepthwiseLine<T> line) {
  constexpr int group = 4;
  // The outputs from `first` up to `end` read no padding at the sides.
  const Index first = ceil_div(line.x.pad_before, line.x.stride);
  const Index room = line.x.input + line.x.pad_before - line.x.span();
  const Index end = room < 0 ? 0 : std::min(room / line.x.stride + 1, line.x.output);
  for (Index x = 0; x < line.x.output;) {
    if (x >= first && x < end && end - first >= group) {
      x = std::min(x, end - group);
      depthwise_pixels<D, group, size>(line, x);
      x += group;
    } else {
      depthwise_pixels<D, 1, size>(line, x++);
    }
  }
}

template <class T>
void depthwise_loop(const DepthwiseLine<T>& line) {
  using Widest = hn::ScalableTag<T>;
  using Short = hn::CappedTag<T, 16 / sizeof(T)>;
  if (line.channels < lanes_of<Short>) {
    depthwise_line<hn::CappedTag<T, 1>, 0>(line);
  } else if (line.channels < lanes_of<Widest>) {
    depthwise_line<Short, 0>(line);
  } else if (line.height == 3 && line.x.filter == 3) {
    depthwise_line<Widest, 3>(line);
  } else {
    depthwise_line<Widest, 0>(line);
  }
}
