// The interpreter of chains. Each link is decoded once for several vectors, and rounds as its op does alone.

template <class D, int vectors>
class RunningValue {
 public:
  HWY_INLINE RunningValue(const BlockArray* arrays, Index row, Index column)
      : arrays_(arrays), row_(row), column_(column) {}

  HWY_INLINE void follow(std::span<const Link> links) {
    load(links.front().operand);
    for (const Link& link : links.subspan(1, links.size() - 2)) {
      using enum Link::Action;
      switch (link.action) {
        case load: this->load(link.operand); break;
        case store: this->store(link.operand); break;
        case add: combine<Intrinsic::add>(link.operand); break;
        case subtract: combine<Intrinsic::subtract>(link.operand); break;
        case subtract_flipped: combine<Intrinsic::subtract, true>(link.operand); break;
        case multiply: combine<Intrinsic::multiply>(link.operand); break;
        case divide: combine<Intrinsic::divide>(link.operand); break;
        case divide_flipped: combine<Intrinsic::divide, true>(link.operand); break;
        case maximum: combine<Intrinsic::maximum>(link.operand); break;
        case maximum_flipped: combine<Intrinsic::maximum, true>(link.operand); break;
        case minimum: combine<Intrinsic::minimum>(link.operand); break;
        case minimum_flipped: combine<Intrinsic::minimum, true>(link.operand); break;
        case squared_difference: combine<Intrinsic::squared_difference>(link.operand); break;
        case abs: map<Intrinsic::abs>(); break;
        case negate: map<Intrinsic::negate>(); break;
        case square: map<Intrinsic::square>(); break;
        case relu: map<Intrinsic::relu>(); break;
        case relu6: map<Intrinsic::relu6>(); break;
        default: __builtin_unreachable();
      }
    }
    store(links.back().operand);
  }

 private:
  /// Sets each vector to `update(it, the operand's)`.
  template <class Update>
  HWY_INLINE void read(const Columns& operand, const Update& update) {
    const float* from = operand.in(arrays_, row_);
    if (HWY_LIKELY(operand.moves)) {
      RUNNEL_UNROLL for (int i = 0; i < vectors; ++i)
          update(value_.at[i], hn::LoadU(D(), from + column_ + i * lanes_of<D>));
    } else {
      const auto fixed = hn::Set(D(), *from);
      RUNNEL_UNROLL for (int i = 0; i < vectors; ++i) update(value_.at[i], fixed);
    }
  }

  HWY_INLINE void load(const Columns& operand) {
    read(operand, [](auto& value, auto other) HWY_ATTR { value = other; });
  }
  HWY_INLINE void store(const Columns& operand) const { value_.store(operand.in(arrays_, row_) + column_, 0); }

  template <Intrinsic function, bool flipped = false>
  HWY_INLINE void combine(const Columns& operand) {
    read(operand, [](auto& value, auto other)
                      HWY_ATTR { value = flipped ? binary<function>(other, value) : binary<function>(value, other); });
  }

  template <Intrinsic function>
  HWY_INLINE void map() {
    RUNNEL_UNROLL for (int i = 0; i < vectors; ++i) value_.at[i] = unary<function>(D(), value_.at[i], 0);
  }

  const BlockArray* arrays_;
  Index row_;
  Index column_;
  Sums<D, 1, vectors> value_;
};

template <class D, int vectors>
HWY_INLINE void chain_run(std::span<const Link> links, const BlockArray* arrays, Index row, Index& i, Index count) {
  for (; i + vectors * lanes_of<D> <= count; i += vectors * lanes_of<D>) {
    RunningValue<D, vectors>(arrays, row, i).follow(links);
  }
}

inline void chain_loop(std::span<const Link> links, const BlockArray* arrays, Index rows, Index columns) {
  for (Index row = 0; row < rows; ++row) {
    Index i = 0;
    chain_run<Wide, 8>(links, arrays, row, i, columns);
    chain_run<Wide, 4>(links, arrays, row, i, columns);
    chain_run<Wide, 1>(links, arrays, row, i, columns);
    if constexpr (lanes_of<Narrow> < lanes_of<Wide>) chain_run<Narrow, 1>(links, arrays, row, i, columns);
    if constexpr (lanes_of<Single> < lanes_of<Narrow>) chain_run<Single, 1>(links, arrays, row, i, columns);
  }
}
