// The transforms around the products of Winograd's convolution, with vectors across the channels. Each is one
// transform along the lines of a tile, and the same along its columns.

using WinogradTag = hn::ScalableTag<float>;
template <int count>
using WinogradLine = Sums<WinogradTag, count, 1>;

template <class V>
HWY_INLINE V add_times(V sum, float factor, V x) {
  return hn::MulAdd(hn::Set(WinogradTag(), factor), x, sum);
}

template <class V>
HWY_INLINE V times(V x, float factor) {
  return hn::Mul(x, hn::Set(WinogradTag(), factor));
}

// What a filter's value at each finite point of F(4x4, 3x3) is scaled by.
inline constexpr float squares_apart = winograd_far * winograd_far - winograd_near * winograd_near;
inline constexpr float zero_weight = 1 / (winograd_near * winograd_near * winograd_far * winograd_far);
inline constexpr float near_weight = -1 / (2 * winograd_near * winograd_near * squares_apart);
inline constexpr float far_weight = 1 / (2 * winograd_far * winograd_far * squares_apart);

// For images.

HWY_INLINE void transform(const WinogradLine<4>& pixels, WinogradLine<4>& points) {
  const auto& x = pixels.at;
  points.at[0] = hn::Sub(x[2], x[0]);
  points.at[1] = hn::Add(x[2], x[1]);
  points.at[2] = hn::Sub(x[2], x[1]);
  points.at[3] = hn::Sub(x[3], x[1]);
}

HWY_INLINE void to_pixels(const WinogradLine<4>& points, WinogradLine<2>& pixels) {
  const auto& x = points.at;
  pixels.at[0] = hn::Add(x[0], hn::Add(x[1], x[2]));
  pixels.at[1] = hn::Add(hn::Sub(x[1], x[2]), x[3]);
}

HWY_INLINE void transform(const WinogradLine<6>& pixels, WinogradLine<6>& points) {
  constexpr float a = winograd_near;
  constexpr float b = winograd_far;
  const auto& x = pixels.at;
  const auto near_even = add_times(x[4], -b * b, x[2]);
  const auto near_odd = add_times(x[3], -b * b, x[1]);
  const auto far_even = add_times(x[4], -a * a, x[2]);
  const auto far_odd = add_times(x[3], -a * a, x[1]);
  points.at[0] = add_times(add_times(x[4], -a * a - b * b, x[2]), a * a * b * b, x[0]);
  points.at[1] = add_times(near_even, a, near_odd);
  points.at[2] = add_times(near_even, -a, near_odd);
  points.at[3] = add_times(far_even, b, far_odd);
  points.at[4] = add_times(far_even, -b, far_odd);
  points.at[5] = add_times(add_times(x[5], -a * a - b * b, x[3]), a * a * b * b, x[1]);
}

HWY_INLINE void to_pixels(const WinogradLine<6>& points, WinogradLine<4>& pixels) {
  constexpr float a = winograd_near;
  constexpr float b = winograd_far;
  const WinogradTag d;
  const auto& x = points.at;
  const auto near_even = hn::Add(x[1], x[2]);
  const auto near_odd = hn::Sub(x[1], x[2]);
  const auto far_even = hn::Add(x[3], x[4]);
  const auto far_odd = hn::Sub(x[3], x[4]);
  pixels.at[0] = hn::Add(hn::Add(x[0], near_even), far_even);
  pixels.at[1] = add_times(hn::Mul(near_odd, hn::Set(d, a)), b, far_odd);
  pixels.at[2] = add_times(hn::Mul(near_even, hn::Set(d, a * a)), b * b, far_even);
  pixels.at[3] = add_times(add_times(x[5], a * a * a, near_odd), b * b * b, far_odd);
}

// For a filter.

HWY_INLINE void transform(const WinogradLine<3>& taps, WinogradLine<4>& points) {
  const auto& x = taps.at;
  const auto even = hn::Mul(hn::Add(x[0], x[2]), hn::Set(WinogradTag(), 0.5F));
  points.at[0] = hn::Neg(x[0]);
  points.at[1] = add_times(even, 0.5F, x[1]);
  points.at[2] = add_times(even, -0.5F, x[1]);
  points.at[3] = x[2];
}

HWY_INLINE void transform(const WinogradLine<3>& taps, WinogradLine<6>& points) {
  constexpr float a = winograd_near;
  constexpr float b = winograd_far;
  const auto& x = taps.at;
  const auto near_even = times(add_times(x[0], a * a, x[2]), near_weight);
  const auto far_even = times(add_times(x[0], b * b, x[2]), far_weight);
  points.at[0] = times(x[0], zero_weight);
  points.at[1] = add_times(near_even, a * near_weight, x[1]);
  points.at[2] = add_times(near_even, -a * near_weight, x[1]);
  points.at[3] = add_times(far_even, b * far_weight, x[1]);
  points.at[4] = add_times(far_even, -b * far_weight, x[1]);
  points.at[5] = x[2];
}

// For the gradient of a filter: the transposes of `to_pixels`, and of the transform above.

HWY_INLINE void transform(const WinogradLine<4>& gradient, WinogradLine<6>& points) {
  constexpr float a = winograd_near;
  constexpr float b = winograd_far;
  const auto& x = gradient.at;
  const auto near_even = add_times(x[0], a * a, x[2]);
  const auto near_odd = add_times(x[1], a * a, x[3]);
  const auto far_even = add_times(x[0], b * b, x[2]);
  const auto far_odd = add_times(x[1], b * b, x[3]);
  points.at[0] = x[0];
  points.at[1] = add_times(near_even, a, near_odd);
  points.at[2] = add_times(near_even, -a, near_odd);
  points.at[3] = add_times(far_even, b, far_odd);
  points.at[4] = add_times(far_even, -b, far_odd);
  points.at[5] = x[3];
}

HWY_INLINE void transform(const WinogradLine<6>& points, WinogradLine<3>& taps) {
  constexpr float a = winograd_near;
  constexpr float b = winograd_far;
  const auto& x = points.at;
  const auto near_even = times(hn::Add(x[1], x[2]), near_weight);
  const auto far_even = times(hn::Add(x[3], x[4]), far_weight);
  taps.at[0] = add_times(hn::Add(near_even, far_even), zero_weight, x[0]);
  taps.at[1] = add_times(times(hn::Sub(x[1], x[2]), a * near_weight), b * far_weight, hn::Sub(x[3], x[4]));
  taps.at[2] = add_times(add_times(x[5], a * a, near_even), b * b, far_even);
}

/// From a square of this `side` to one of this `span`.
template <int side, int span>
void winograd_square_loop(const WinogradSquare& tile) {
  constexpr Index lanes = lanes_of<WinogradTag>;
  const Index channels = tile.channels;
  const Index stride = tile.stride;
  float* const output = tile.to;
  for (Index next = 0; next < channels; next += lanes) {
    const Index c = std::min(next, channels - lanes);  // the last vector may overlap the one before
    WinogradLine<span> lines[side];                    // NOLINT(modernize-avoid-c-arrays): as in `tile_loop`
    WinogradLine<side> from;
    RUNNEL_UNROLL for (int y = 0; y < side; ++y) {
      RUNNEL_UNROLL for (int x = 0; x < side; ++x) from.at[x] = hn::LoadU(WinogradTag(), tile.from[y * side + x] + c);
      transform(from, lines[y]);
    }
    for (int x = 0; x < span; ++x) {
      RUNNEL_UNROLL for (int y = 0; y < side; ++y) from.at[y] = lines[y].at[x];
      WinogradLine<span> column;
      transform(from, column);
      column.store(output + x * stride + c, span * stride);
    }
  }
}

template <int side>
void winograd_output_loop(const WinogradOutput& shared) {
  constexpr int span = side + 2;
  constexpr Index lanes = lanes_of<WinogradTag>;
  const WinogradOutput tile = shared;  // which no store can change
  for (Index next = 0; next < tile.channels; next += lanes) {
    const Index c = std::min(next, tile.channels - lanes);
    WinogradLine<side> columns[span];  // NOLINT(modernize-avoid-c-arrays): as in `tile_loop`
    WinogradLine<span> from;
    for (int x = 0; x < span; ++x) {
      from.load(tile.points + x * tile.point_stride + c, span * tile.point_stride);
      to_pixels(from, columns[x]);
    }
    for (Index y = 0; y < tile.height; ++y) {
      RUNNEL_UNROLL for (int x = 0; x < span; ++x) from.at[x] = columns[x].at[y];
      WinogradLine<side> line;
      to_pixels(from, line);
      const Index position = y * tile.line_stride + c;
      if (tile.width == side) {
        line.apply_epilogue(tile.epilogue, c, position, tile.pixel_stride);
        line.store(tile.output + position, tile.pixel_stride);
        continue;
      }
      RUNNEL_UNROLL for (int x = 0; x < side - 1; ++x) {
        if (x >= tile.width) break;
        WinogradLine<1> pixel;
        pixel.at[0] = line.at[x];
        pixel.apply_epilogue(tile.epilogue, c, position + x * tile.pixel_stride, 0);
        pixel.store(tile.output + position + x * tile.pixel_stride, 0);
      }
    }
  }
}
