// The interpreter of chains. Each link is decoded once for several vectors, and rounds as its op does alone.

template <class D, int vectors>
class RunningValue {
 public:
  HWY_INLINE RunningValue(const BlockArray* arrays, Index row, Index column)
      : arrays_(arrays), row_(row), column_(column) {}

  HWY_INLINE void follow(const Link* link) {
    load(link->operand);
    while ((++link)->action != Action::store_and_end) perform<0, static_cast<int>(Action::store_and_end)>(*link);
    value_.store(start(link->operand), 0);
  }

 private:
  using Action = Link::Action;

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
      if constexpr (action == Action::store) value_.store(start(operand), 0);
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

  HWY_INLINE float* start(const Columns& operand) const {
    float* first = operand.in(arrays_, row_) + column_;
    optimization_barrier(first);
    return first;
  }

  HWY_INLINE void load(const Columns& operand) {
    if (operand.moves) {
      value_.load(start(operand), 0);
    } else {
      const auto fixed = hn::Set(D(), *operand.in(arrays_, row_));
      RUNNEL_UNROLL for (int i = 0; i < vectors; ++i) value_.at[i] = fixed;
    }
  }

  template <Intrinsic function, bool flipped = false>
  HWY_INLINE void combine(const Columns& operand) {
    const auto apply = [](auto& value, auto other) HWY_ATTR {
      value = flipped ? binary<function>(other, value) : binary<function>(value, other);
    };
    if (operand.moves) {
      const float* from = start(operand);
      RUNNEL_UNROLL for (int i = 0; i < vectors; ++i) apply(value_.at[i], hn::LoadU(D(), from + i * lanes_of<D>));
    } else {
      const auto fixed = hn::Set(D(), *operand.in(arrays_, row_));
      RUNNEL_UNROLL for (int i = 0; i < vectors; ++i) apply(value_.at[i], fixed);
    }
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
HWY_INLINE void chain_run(const Link* links, const BlockArray* arrays, Index row, Index& i, Index count) {
  for (; i + vectors * lanes_of<D> <= count; i += vectors * lanes_of<D>) {
    RunningValue<D, vectors>(arrays, row, i).follow(links);
  }
}

inline void chain_loop(const Link* links, const BlockArray* arrays, Index rows, Index columns) {
  for (Index row = 0; row < rows; ++row) {
    Index i = 0;
    chain_run<Wide, 8>(links, arrays, row, i, columns);
    chain_run<Wide, 4>(links, arrays, row, i, columns);
    chain_run<Wide, 1>(links, arrays, row, i, columns);
    if constexpr (has_narrow) chain_run<Narrow, 1>(links, arrays, row, i, columns);
    if constexpr (has_single) chain_run<Single, 1>(links, arrays, row, i, columns);
  }
}
