// The interpreter of chains. Each link is decoded once for several vectors, and rounds as its op does alone.

/// The value of a chain, for a few segments of a few vectors. The segments follow each other along a row or, if
/// `goes_down`, each lies in a row of its own.
template <class D, int segments, int segment_vectors>
class RunningValue {
 public:
  HWY_INLINE RunningValue(const BlockArray* arrays, Index row, Index column, bool goes_down)
      : arrays_(arrays), row_(row), column_(column), goes_down_(goes_down) {}

  HWY_INLINE void follow(const Link* link) {
    load(link->operand);
    while ((++link)->action != Action::store_and_end) perform<0, static_cast<int>(Action::store_and_end)>(*link);
    store(link->operand);
  }

 private:
  using Action = Link::Action;
  using T = hn::TFromD<D>;
  using V = hn::Vec<D>;
  static constexpr int vectors = segments * segment_vectors;

  /// Finds the action among those from `first` up to `last` by halving. Processors predict these branches far better
  /// than the jump of a `switch`.
  template <int first, int last>
  HWY_INLINE void perform(const Link& link) {
    if constexpr (last - first > 1) {
      constexpr int middle = first == 0 && last > Link::common_actions ? Link::common_actions : (first + last) / 2;
      static_cast<int>(link.action) < middle ? perform<first, middle>(link) : perform<middle, last>(link);
    } else {
      constexpr auto action = static_cast<Action>(first);
      const Columns& operand = link.operand;
      if constexpr (action == Action::load) load(operand);
      if constexpr (action == Action::store) store(operand);
      if constexpr (action == Action::add) combine<Intrinsic::add>(operand);
      if constexpr (action == Action::multiply) combine<Intrinsic::multiply>(operand);
      if constexpr (action == Action::subtract) combine<Intrinsic::subtract>(operand);
      if constexpr (action == Action::subtract_flipped) combine<Intrinsic::subtract, true>(operand);
      if constexpr (action == Action::divide) combine<Intrinsic::divide>(operand);
      if constexpr (action == Action::divide_flipped) combine<Intrinsic::divide, true>(operand);
      if constexpr (action == Action::maximum) combine<Intrinsic::maximum>(operand);
      if constexpr (action == Action::maximum_flipped) combine<Intrinsic::maximum, true>(operand);
      if constexpr (action == Action::minimum) combine<Intrinsic::minimum>(operand);
      if constexpr (action == Action::minimum_flipped) combine<Intrinsic::minimum, true>(operand);
      if constexpr (action == Action::squared_difference) combine<Intrinsic::squared_difference>(operand);
      if constexpr (action == Action::abs) map<Intrinsic::abs>();
      if constexpr (action == Action::negate) map<Intrinsic::negate>();
      if constexpr (action == Action::square) map<Intrinsic::square>();
      if constexpr (action == Action::relu) map<Intrinsic::relu>();
      if constexpr (action == Action::relu6) map<Intrinsic::relu6>();
    }
  }

  /// Calls `visit(i, address)` with each vector's place in an operand that moves.
  template <class Visit>
  HWY_INLINE void walk(const Columns& operand, const Visit& visit) const {
    T* first = operand.in<T>(arrays_, row_) + column_;
    optimization_barrier(first);
    const Index step = goes_down_ ? operand.row_stride(arrays_) : segment_vectors * lanes_of<D>;
    RUNNEL_UNROLL for (int i = 0; i < vectors; ++i) {
      visit(i, first + i / segment_vectors * step + i % segment_vectors * lanes_of<D>);
    }
  }

  /// Calls `visit(value, other)` with each vector of the running value and of an operand.
  template <class Visit>
  HWY_INLINE void pair_with(const Columns& operand, const Visit& visit) {
    if (operand.moves) [[likely]] {
      return walk(operand, [&](int i, const T* from) HWY_ATTR { visit(value_[i], hn::LoadU(D(), from)); });
    }
    const T* first = operand.in<T>(arrays_, row_);
    const Index step = goes_down_ ? operand.row_stride(arrays_) : 0;
    RUNNEL_UNROLL for (int i = 0; i < vectors; ++i) visit(value_[i], hn::Set(D(), first[i / segment_vectors * step]));
  }

  HWY_INLINE void load(const Columns& operand) {
    pair_with(operand, [](V& value, V other) HWY_ATTR { value = other; });
  }

  HWY_INLINE void store(const Columns& operand) const {
    walk(operand, [&](int i, T* to) HWY_ATTR { hn::StoreU(value_[i], D(), to); });
  }

  template <Intrinsic function, bool flipped = false>
  HWY_INLINE void combine(const Columns& operand) {
    pair_with(operand, [](V& value, V other) HWY_ATTR {
      value = flipped ? binary<function>(other, value) : binary<function>(value, other);
    });
  }

  template <Intrinsic function>
  HWY_INLINE void map() {
    RUNNEL_UNROLL for (int i = 0; i < vectors; ++i) value_[i] = unary<function>(D(), value_[i], 0);
  }

  const BlockArray* arrays_;
  Index row_;
  Index column_;
  bool goes_down_;
  V value_[vectors];  // NOLINT(modernize-avoid-c-arrays): a template argument would lose the vector's attributes
};

/// A part of a block.
struct ChainArea {
  Index first_row;
  Index last_row;
  Index first_column;
  Index last_column;
};

template <class Tag, int segment_count, int vector_count>
struct ChainShape {
  using D = Tag;
  static constexpr int segments = segment_count;
  static constexpr int vectors = vector_count;
};

template <class Shape>
HWY_NOINLINE HWY_FLATTEN void follow_chain(const Link* links, const BlockArray* arrays, const ChainArea& given,
                                           bool goes_down) {
  const ChainArea area = given;
  const Index width = (goes_down ? 1 : Shape::segments) * Shape::vectors * lanes_of<typename Shape::D>;
  for (Index row = area.first_row; row < area.last_row; row += goes_down ? Shape::segments : 1) {
    for (Index column = area.first_column; column < area.last_column; column += width) {
      RunningValue<typename Shape::D, Shape::segments, Shape::vectors>(arrays, row, column, goes_down).follow(links);
    }
  }
}

/// A block of one short row is bound by decoding its links, which is quicker when the row is a constant. It goes from
/// column `first` as far as whole vectors reach, and returns where it ended.
template <class D>
HWY_NOINLINE HWY_FLATTEN Index follow_short_row(const Link* links, const BlockArray* arrays, Index first,
                                                Index columns) {
  for (; first + lanes_of<D> <= columns; first += lanes_of<D>)
    RunningValue<D, 1, 1>(arrays, 0, first, false).follow(links);
  return first;
}

/// Covers as much of an area as it can with the first shape, along the rows and then down them, so that narrow rows
/// decode as few links as long ones. The smaller shapes get the rest.
template <class Shape, class... Smaller>
void cover_with_chain(const Link* links, const BlockArray* arrays, const ChainArea& area) {
  constexpr Index segment = Shape::vectors * lanes_of<typename Shape::D>;
  const auto [top, bottom, left, right] = area;
  const Index along = right - (right - left) % (Shape::segments * segment);
  const Index down = bottom - (bottom - top) % Shape::segments;
  const Index covered = down > top ? right - (right - left) % segment : along;
  if (along > left) follow_chain<Shape>(links, arrays, {top, bottom, left, along}, false);
  if constexpr (sizeof...(Smaller) > 0) {
    if (covered > along) follow_chain<Shape>(links, arrays, {top, down, along, covered}, true);
    if (covered > along && down < bottom) cover_with_chain<Smaller...>(links, arrays, {down, bottom, along, covered});
    if (covered < right) cover_with_chain<Smaller...>(links, arrays, {top, bottom, covered, right});
  }
}

template <class T>
void chain_loop(const Link* links, const BlockArray* arrays, Index rows, Index columns) {
  using D = WideOf<T>;
  using OneNarrow = ChainShape<NarrowOf<T>, 1, 1>;
  using OneSingle = ChainShape<SingleOf<T>, 1, 1>;
  const ChainArea all{0, rows, 0, columns};
  if constexpr (has_single) {
    if (rows == 1 && columns < 4 * lanes_of<D>) {
      const Index wide = follow_short_row<D>(links, arrays, 0, columns);
      follow_short_row<SingleOf<T>>(links, arrays, follow_short_row<NarrowOf<T>>(links, arrays, wide, columns),
                                    columns);
      return;
    }
  }
  if constexpr (HWY_TARGET == HWY_AVX3) {  // which has twice as many registers
    cover_with_chain<ChainShape<D, 4, 4>, ChainShape<D, 8, 1>, ChainShape<D, 4, 1>, ChainShape<D, 1, 1>, OneNarrow,
                     OneSingle>(links, arrays, all);
  } else if constexpr (has_single) {
    cover_with_chain<ChainShape<D, 2, 4>, ChainShape<D, 4, 1>, ChainShape<D, 1, 1>, OneNarrow, OneSingle>(links, arrays,
                                                                                                          all);
  } else {
    cover_with_chain<ChainShape<D, 2, 4>, OneSingle>(links, arrays, all);
  }
}
