// Pooling, with vectors across the channels.

/// Pools `count` windows from the window `first` on, in the channels from `c` on that fill whole groups of `vectors`.
/// Either several windows or several vectors give the processor independent sums.
template <bool averages, class D, int count, int vectors>
HWY_INLINE void pool_channels(const PoolWindows<float>& windows, Index first, Index& c) {
  const Index channels = windows.channels;
  for (const D d; c + vectors * lanes_of<D> <= channels; c += vectors * lanes_of<D>) {
    Sums<D, count, vectors> total;
    RUNNEL_UNROLL for (auto& part : total.at) part = hn::Set(d, windows.start);
    for (Index z = 0; z < windows.depth; ++z) {
      for (Index y = 0; y < windows.height; ++y) {
        const float* line = windows.corner + first * windows.step + z * windows.plane_stride + y * windows.line_stride;
        for (Index x = 0; x < windows.width; ++x) {
          Sums<D, count, vectors> next;
          next.load(line + x * channels + c, windows.step);
          RUNNEL_UNROLL for (int i = 0; i < count * vectors; ++i) {
            total.at[i] = averages ? hn::Add(total.at[i], next.at[i]) : at_least(total.at[i], next.at[i]);
          }
        }
      }
    }
    if constexpr (averages) {
      const auto taps = hn::Set(d, static_cast<float>(windows.taps()));
      RUNNEL_UNROLL for (auto& part : total.at) part = hn::Div(part, taps);
    }
    total.store(windows.result + first * channels + c, channels);
  }
}

template <bool averages, int count>
HWY_INLINE void pool_windows(const PoolWindows<float>& windows, Index first) {
  Index c = 0;
  pool_channels<averages, hn::ScalableTag<float>, count, count == 1 ? 4 : 2>(windows, first, c);
  pool_channels<averages, hn::ScalableTag<float>, count, 1>(windows, first, c);
  pool_channels<averages, hn::CappedTag<float, 4>, count, 1>(windows, first, c);
  pool_channels<averages, hn::CappedTag<float, 1>, count, 1>(windows, first, c);
}

template <bool averages>
void pool_loop(const PoolWindows<float>& shared) {
  constexpr int together = 4;
  const PoolWindows<float> windows = shared;  // which no store can change
  Index first = 0;
  for (; first + together <= windows.count; first += together) pool_windows<averages, together>(windows, first);
  for (; first < windows.count; ++first) pool_windows<averages, 1>(windows, first);
}
