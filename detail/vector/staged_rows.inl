// The first stage of the microkernels of staged_tile.inl: copying rows into the form that a dot product takes.

/// Converts `width` elements of a row.
template <class Dot, Index width, class Input>
HWY_INLINE void stage_vector(const Input* from, typename Dot::Part* to, [[maybe_unused]] std::uint8_t flip) {
  if constexpr (std::same_as<Input, float> && width == 1) {
    *to = BFloat16(*from);
  } else if constexpr (std::same_as<Input, float>) {
    Dot::round(from, to);
  } else if constexpr (sizeof(Input) == 2 && sizeof(*to) == 2) {
    std::memcpy(to, from, width * sizeof(Input));
  } else if constexpr (sizeof(Input) == 2) {
    std::copy_n(from, width, to);
  } else {
    const hn::CappedTag<std::uint8_t, width> d;
    const auto bytes = hn::Xor(hn::LoadU(d, from), hn::Set(d, flip));
    if constexpr (sizeof(*to) == 1) {
      hn::StoreU(bytes, d, reinterpret_cast<std::uint8_t*>(to));
    } else {
      const hn::Rebind<std::int16_t, decltype(d)> shorts;
      hn::StoreU(hn::PromoteTo(shorts, hn::BitCast(hn::RebindToSigned<decltype(d)>(), bytes)), shorts, to);
    }
  }
}

/// Converts a part of each row with the widest vectors that it can fill, and ends its last group with zeros.
template <class Dot, class Input, Index width>
HWY_INLINE void stage_segment(std::span<const Input* const> rows, Segment segment, typename Dot::Part* to, Index pitch,
                              std::uint8_t flip) {
  if constexpr (width > 1) {
    constexpr Index narrower = std::same_as<Input, float> || width == 2 ? 1 : width / 2;
    if (segment.length < width) return stage_segment<Dot, Input, narrower>(rows, segment, to, pitch, flip);
  }
  const Index last = segment.length - width;
  const Index last_group = (segment.length - 1) / group_of<Dot> * group_of<Dot>;
  for (const Input* row : rows) {
    const Input* const from = row + segment.offset;
    std::memset(static_cast<void*>(to + last_group), 0, sizeof(std::int32_t));
    for (Index k = 0; k < last; k += width) stage_vector<Dot, width>(from + k, to + k, flip);
    stage_vector<Dot, width>(from + last, to + last, flip);  // it may overlap the one before
    to += pitch;
  }
}

/// Converts the steps of packed depth from `first` on, up to `pitch` of them.
template <class Dot, class Input>
HWY_NOINLINE void stage_depth(std::span<const Input* const> rows, std::span<const Segment> segments, Index first,
                              Index pitch, typename Dot::Part* to, std::uint8_t flip) {
  constexpr Index width = byte_lanes / std::max(sizeof(Input), sizeof(*to));
  Index start = -first;  // of the segment, among the staged parts
  for (const auto [offset, length] : segments) {
    const Index from = std::max<Index>(start, 0);
    const Index end = std::min(start + length, pitch);
    if (from < end) stage_segment<Dot, Input, width>(rows, {offset + from - start, end - from}, to + from, pitch, flip);
    start += round_up(length, group_of<Dot>);
  }
}
