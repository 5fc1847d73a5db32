// Depthwise convolution on bytes. It takes one vector of channels at a time, and as many pixels as fit in the cache.

/// The interleaved pixels that there is room for, in all groups together. Each is four vectors.
inline constexpr Index depthwise_words = 96;
inline constexpr int depthwise_pixels_at_once = 8;

/// Writes a word for each channel, with a byte from each of the four lines.
HWY_INLINE void interleave_lines(const Sums<ByteTag, 1, 4>& lines, std::int32_t* to) {
  const hn::Repartition<std::uint16_t, ByteTag> pairs;
  Sums<ByteTag, 1, 4> dealt;
  RUNNEL_UNROLL for (int i = 0; i < 4; ++i) dealt.at[i] = gather_quarters<true>(lines.at[i]);
  const auto store = [&](Bytes first_two, Bytes last_two, std::int32_t* words) HWY_ATTR {
    const auto a = hn::BitCast(pairs, first_two);
    const auto b = hn::BitCast(pairs, last_two);
    hn::Store(hn::BitCast(WordTag(), hn::InterleaveLower(pairs, a, b)), WordTag(), words);
    hn::Store(hn::BitCast(WordTag(), hn::InterleaveUpper(pairs, a, b)), WordTag(), words + word_lanes);
  };
  const ByteTag d;
  store(hn::InterleaveLower(d, dealt.at[0], dealt.at[1]), hn::InterleaveLower(d, dealt.at[2], dealt.at[3]), to);
  store(hn::InterleaveUpper(d, dealt.at[0], dealt.at[1]), hn::InterleaveUpper(d, dealt.at[2], dealt.at[3]),
        to + 2 * word_lanes);
}

/// Interleaves `count` pixels from the column `first` on, which may lie in the padding.
template <class Dot>
HWY_NOINLINE void interleave_pixels(const ByteDepthwiseLines& block, const std::uint8_t* const* lines, Index channel,
                                    Index first, Index count, std::int32_t* to) {
  const Bytes flip = hn::Set(ByteTag(), static_cast<std::uint8_t>(block.input_flip ^ input_offset_of<Dot>));
  const Index channels = block.channels;
  alignas(Buffer::alignment) std::array<std::uint8_t, byte_lanes> padding;
  hn::Store(hn::Set(ByteTag(), block.padding), ByteTag(), padding.data());
  const auto write_padding = [&](Index pixels) HWY_ATTR {
    const Words words = hn::BitCast(WordTag(), hn::Xor(hn::Load(ByteTag(), padding.data()), flip));
    for (Index i = 0; i < 4 * pixels; ++i, to += word_lanes) hn::Store(words, WordTag(), to);
  };
  const Index before = std::clamp<Index>(-first, 0, count);
  const Index inside = std::clamp<Index>(block.x.input - (first + before), 0, count - before);
  write_padding(before);
  std::array<const std::uint8_t*, 4> from;
  std::array<Index, 4> steps;
  RUNNEL_UNROLL for (int i = 0; i < 4; ++i) {
    const bool is_read = lines[i] != nullptr && inside > 0;
    from[i] = is_read ? lines[i] + (first + before) * channels + channel : padding.data();
    steps[i] = is_read ? channels : 0;
  }
  // What follows the last channel is the next pixel, which does no harm to read unless the line ends first.
  Index readable = (block.x.input - first - before) * channels - channel;
  Index pixel = 0;
  const auto interleave = [&](Index bytes_of_each) HWY_ATTR {
    Sums<ByteTag, 1, 4> bytes;
    RUNNEL_UNROLL for (int i = 0; i < 4; ++i) bytes.at[i] =
        hn::Xor(load_bytes(from[i] + pixel * steps[i], bytes_of_each), flip);
    interleave_lines(bytes, to);
    to += byte_lanes;
    readable -= channels;
  };
  for (; pixel < inside && readable >= byte_lanes; ++pixel) interleave(byte_lanes);
  for (; pixel < inside; ++pixel) interleave(readable);
  write_padding(count - before - inside);
}

/// One output line of some pixels, in one vector of bytes from `channel` on.
struct DepthwiseOutputs {
  const std::int32_t* words;  // of their windows
  Index group_pitch;
  const std::int8_t* weights;
  Index channel;
  Index pixels;
  std::uint8_t* output;
};

using DepthwiseSums = Sums<WordTag, depthwise_pixels_at_once, 1>;

/// Adds `width` neighbouring taps. Each word is loaded once for all the pixels that it reaches.
template <class Dot, int width, int stride>
HWY_INLINE void add_taps(DepthwiseSums& sums, const std::int32_t* words, const std::int8_t* weights, Index tap_size) {
  Sums<WordTag, 1, width> factors;
  RUNNEL_UNROLL for (int tap = 0; tap < width; ++tap) factors.at[tap] = NativeQuadDot::load(weights + tap * tap_size);
  RUNNEL_UNROLL for (int x = 0; x < (depthwise_pixels_at_once - 1) * stride + width; ++x) {
    const Words word = hn::Load(WordTag(), words + x * byte_lanes);
    RUNNEL_UNROLL for (int tap = 0; tap < width; ++tap) {
      const int pixel = (x - tap) / stride;
      if (x >= tap && (x - tap) % stride == 0 && pixel < depthwise_pixels_at_once)
        Dot::add(sums.at[pixel], word, factors.at[tap]);
    }
  }
}

/// The taps come in runs of `width` neighbours. A `stride` of 0 stands for any.
template <class Dot, int width, int stride>
HWY_NOINLINE void depthwise_outputs(const ByteDepthwiseLines& block, const DepthwiseOutputs& outputs) {
  const ByteRounder round(block.rounding);
  const std::span taps = block.taps;
  const Index channels = block.channels;
  const Index tap_size = 4 * ByteDepthwiseLines::padded(channels);
  const Index step = (stride > 0 ? stride : block.x.stride) * byte_lanes;
  const Index group_pitch = outputs.group_pitch;
  for (Index c = outputs.channel, end = std::min(c + byte_lanes, channels); c < end; c += word_lanes) {
    const Words start = hn::LoadU(WordTag(), block.starts + c);
    const Floats scale = hn::LoadU(Wide(), block.scales + c);
    const std::int8_t* const weights = outputs.weights + 4 * c;
    const std::int32_t* words = outputs.words + (c - outputs.channel);
    std::uint8_t* output = outputs.output + c;
    for (Index left = outputs.pixels; left > 0; words += depthwise_pixels_at_once * step) {
      DepthwiseSums sums;
      RUNNEL_UNROLL for (Words& sum : sums.at) sum = start;
      for (Index tap = 0; tap < std::ssize(taps); tap += width) {
        const std::int32_t* const from = words + taps[tap].group * group_pitch + taps[tap].column * byte_lanes;
        if constexpr (stride > 0) {
          add_taps<Dot, width, stride>(sums, from, weights + tap * tap_size, tap_size);
        } else {
          const Words factors = NativeQuadDot::load(weights + tap * tap_size);
          RUNNEL_UNROLL for (int i = 0; i < sums.count; ++i)
              Dot::add(sums.at[i], hn::Load(WordTag(), from + i * step), factors);
        }
      }
      RUNNEL_UNROLL for (int first = 0; first < sums.count; first += 4) {
        Quarters steps;
        RUNNEL_UNROLL for (int i = 0; i < 4; ++i) steps.at[i] =
            hn::Mul(hn::ConvertTo(Wide(), sums.at[first + i]), scale);
        round.store_apart(steps, output, channels, left, end - c);
        if ((left -= 4) <= 0) break;
        output += 4 * channels;
      }
    }
  }
}

template <class Dot>
HWY_INLINE auto depthwise_outputs_for(const WindowAxis& x) {
  if (x.dilation == 1 && x.stride <= 2 && x.filter == 3)
    return x.stride == 1 ? &depthwise_outputs<Dot, 3, 1> : &depthwise_outputs<Dot, 3, 2>;
  if (x.dilation == 1 && x.stride <= 2 && x.filter == 5)
    return x.stride == 1 ? &depthwise_outputs<Dot, 5, 1> : &depthwise_outputs<Dot, 5, 2>;
  return &depthwise_outputs<Dot, 1, 0>;
}

template <class Dot>
void byte_depthwise_vector_loop(const ByteDepthwiseLines& block) {
  const auto compute = depthwise_outputs_for<Dot>(block.x);
  const Index groups = std::ssize(block.lines) / 4;
  const Index group_pixels = depthwise_words / groups;
  const Index most_outputs =
      ((group_pixels - block.x.span()) / block.x.stride + 1) / depthwise_pixels_at_once * depthwise_pixels_at_once;
  const Index line_size = std::ssize(block.taps) * 4 * ByteDepthwiseLines::padded(block.channels);
  // The pixels that fill up the last eight read what is left here, and are not stored.
  alignas(Buffer::alignment) std::array<std::int32_t, depthwise_words * byte_lanes> words;
  for (Index first = 0; first < block.x.output; first += most_outputs) {
    const Index outputs = std::min(most_outputs, block.x.output - first);
    for (Index channel = 0; channel < block.channels; channel += byte_lanes) {
      for (Index group = 0; group < groups; ++group) {
        interleave_pixels<Dot>(block, &block.lines[4 * group], channel, block.x.origin(first),
                               (outputs - 1) * block.x.stride + block.x.span(),
                               &words[group * group_pixels * byte_lanes]);
      }
      for (Index line = 0; line < block.output_lines; ++line) {
        compute(block, {words.data(), group_pixels * byte_lanes, block.weights + line * line_size, channel, outputs,
                        block.output + (line * block.x.output + first) * block.channels});
      }
    }
  }
}
