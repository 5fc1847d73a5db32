// The gradients of convolutions and of pooling, with vectors across the channels.

template <class T, int vectors>
void outer_loop(const OuterTile<T>& tile) {
  using D = hn::ScalableTag<T>;
  const std::array<const T*, max_tile_rows> a = tile.rows;
  const Index stride = tile.stride;
  const T* right = tile.right;
  Sums<D, max_tile_rows, vectors> sums;
  sums.clear();
  for (const Index step : tile.steps) {
    Sums<D, 1, vectors> b;
    b.load(right, 0);
    right += stride;
    RUNNEL_UNROLL for (int row = 0; row < max_tile_rows; ++row) {
      const auto x = hn::Set(D(), a[row][step]);
      RUNNEL_UNROLL for (int v = 0; v < vectors; ++v) accumulate(sums.at[row * vectors + v], x, b.at[v]);
    }
  }
  sums.add(tile.sums, stride);
  sums.store(tile.sums, stride);
}

template <class D, int vectors, class T>
HWY_INLINE void multiply_pixels(const PixelProducts<T>& run, Index& c) {
  for (; c + vectors * lanes_of<D> <= run.channels; c += vectors * lanes_of<D>) {
    Sums<D, 1, vectors> total;
    total.load(run.sums + c, 0);
    for (Index i = 0; i < run.count; ++i) {
      Sums<D, 1, vectors> x;
      Sums<D, 1, vectors> y;
      x.load(run.x + i * run.x_stride + c, 0);
      y.load(run.y + i * run.y_stride + c, 0);
      if (run.sums_stride != 0) total.load(run.sums + i * run.sums_stride + c, 0);
      RUNNEL_UNROLL for (int v = 0; v < vectors; ++v) total.at[v] = hn::MulAdd(x.at[v], y.at[v], total.at[v]);
      total.store(run.sums + i * run.sums_stride + c, 0);
    }
  }
}

template <class T>
void pixel_product_loop(const PixelProducts<T>& given) {
  const PixelProducts<T> run = given;  // which the stores cannot alias
  Index c = 0;
  multiply_pixels<hn::ScalableTag<T>, 4>(run, c);
  multiply_pixels<hn::ScalableTag<T>, 1>(run, c);
  multiply_pixels<hn::CappedTag<T, 1>, 1>(run, c);
}

/// As in TensorFlow, a NaN wins only if it comes first. A `side` other than 0 is that of the window.
template <class D, int side, class T>
HWY_INLINE void find_maxima(const MaximumWindow<T>& window, Index& c) {
  for (const D d; c + lanes_of<D> <= window.channels; c += lanes_of<D>) {
    const auto each_pixel = [&](const auto& visit) HWY_ATTR {
      for (Index y = 0; y < (side > 0 ? side : window.height); ++y) {
        for (Index x = 0; x < (side > 0 ? side : window.width); ++x)
          visit(y * window.line_stride + x * window.channels + c);
      }
    };
    auto best = hn::LoadU(d, window.corner + c);
    each_pixel([&](Index at) HWY_ATTR { best = at_least(best, hn::LoadU(d, window.corner + at)); });
    auto unclaimed = hn::LoadU(d, window.gradient + c);
    each_pixel([&](Index at) HWY_ATTR {
      const auto wins = hn::Or(hn::Eq(hn::LoadU(d, window.corner + at), best), hn::IsNaN(best));
      hn::StoreU(hn::Add(hn::LoadU(d, window.sums + at), hn::IfThenElseZero(wins, unclaimed)), d, window.sums + at);
      unclaimed = hn::IfThenZeroElse(wins, unclaimed);
      __builtin_prefetch(window.corner + at + window.ahead, 0, 2);
    });
  }
}

template <class T>
void maximum_gradient_loop(const MaximumWindow<T>& given) {
  MaximumWindow<T> window = given;
  for (Index i = 0; i < given.count; ++i) {
    window.corner = given.corner + i * given.step;
    window.sums = given.sums + i * given.step;
    window.gradient = given.gradient + i * given.channels;
    Index c = 0;
    if (window.height == 2 && window.width == 2) find_maxima<hn::ScalableTag<T>, 2>(window, c);
    find_maxima<hn::ScalableTag<T>, 0>(window, c);
    find_maxima<hn::CappedTag<T, 1>, 0>(window, c);
  }
}

template <class D>
HWY_INLINE void apply_epilogue_to_channels(const EpilogueArgs& parts, float* values, Index pixel, Index& c,
                                           Index channels) {
  for (; c + lanes_of<D> <= channels; c += lanes_of<D>) {
    Sums<D, 1, 1> total;
    total.load(values + pixel + c, 0);
    total.apply_epilogue(parts, c, pixel + c, 0);
    total.store(values + pixel + c, 0);
  }
}

inline void epilogue_loop(const EpilogueArgs& parts, float* values, Index pixels, Index channels) {
  for (Index pixel = 0; pixel < pixels * channels; pixel += channels) {
    Index c = 0;
    apply_epilogue_to_channels<Wide>(parts, values, pixel, c, channels);
    apply_epilogue_to_channels<Single>(parts, values, pixel, c, channels);
  }
}
