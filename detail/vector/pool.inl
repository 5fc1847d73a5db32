// Pooling, with vectors across the channels.

template <bool averages, class D, int vectors>
HWY_INLINE void pool_channels(const PoolWindow<float>& window, Index& c) {
  for (const D d; c + vectors * lanes_of<D> <= window.channels; c += vectors * lanes_of<D>) {
    Sums<D, 1, vectors> total;
    RUNNEL_UNROLL for (auto& part : total.at) part = hn::Set(d, window.start);
    for (Index y = 0; y < window.height; ++y) {
      for (Index x = 0; x < window.width; ++x) {
        Sums<D, 1, vectors> next;
        next.load(window.corner + y * window.line_stride + x * window.channels + c, 0);
        RUNNEL_UNROLL for (int v = 0; v < vectors; ++v) {
          total.at[v] = averages ? hn::Add(total.at[v], next.at[v]) : at_least(total.at[v], next.at[v]);
        }
      }
    }
    if constexpr (averages) {
      const auto count = hn::Set(d, static_cast<float>(window.height * window.width));
      RUNNEL_UNROLL for (auto& part : total.at) part = hn::Div(part, count);
    }
    total.store(window.result + c, 0);
  }
}

template <bool averages>
void pool_loop(const PoolWindow<float>& window) {
  Index c = 0;
  pool_channels<averages, hn::ScalableTag<float>, 4>(window, c);
  pool_channels<averages, hn::ScalableTag<float>, 1>(window, c);
  pool_channels<averages, hn::CappedTag<float, 4>, 1>(window, c);
  pool_channels<averages, hn::CappedTag<float, 1>, 1>(window, c);
}
