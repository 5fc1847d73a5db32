// The float32 loops that work along rows or down columns. Sums are kept as doubles, so that a long one neither
// overflows nor loses its small terms.

/// Calls `visit(d, i)` on vectors that cover `count` elements.
template <class Visit>
HWY_INLINE void each_vector(Index count, const Visit& visit) {
  Index i = 0;
  for (; i + lanes_of<Wide> <= count; i += lanes_of<Wide>) visit(Wide(), i);
  if constexpr (has_narrow) {
    for (; i + lanes_of<Narrow> <= count; i += lanes_of<Narrow>) visit(Narrow(), i);
  }
  for (; i < count; ++i) visit(Single(), i);
}

using Doubles = hn::ScalableTag<double>;
using AsManyFloats = hn::Rebind<float, Doubles>;

/// The sum of `term(d, x)` over a row.
template <class Function>
HWY_INLINE double sum_of(const float* x, Index count, const Function& term) {
  constexpr Index lanes = lanes_of<Doubles>;
  const Doubles d;
  const auto at = [&](Index i)
                      HWY_ATTR { return hn::PromoteTo(d, term(AsManyFloats(), hn::LoadU(AsManyFloats(), x + i))); };
  double total = 0;
  Index i = 0;
  if (count >= 2 * lanes) {
    auto first = hn::Zero(d);
    auto second = hn::Zero(d);
    for (; i + 4 * lanes <= count; i += 4 * lanes) {
      first = hn::Add(first, hn::Add(at(i), at(i + lanes)));
      second = hn::Add(second, hn::Add(at(i + 2 * lanes), at(i + 3 * lanes)));
    }
    for (; i + lanes <= count; i += lanes) first = hn::Add(first, at(i));
    total = hn::GetLane(hn::SumOfLanes(d, hn::Add(first, second)));
  }
  for (; i < count; ++i) total += hn::GetLane(term(Single(), hn::LoadU(Single(), x + i)));
  return total;
}

HWY_INLINE double sum_of(const float* x, Index count) {
  return sum_of(x, count, [](auto /*d*/, auto value) HWY_ATTR { return value; });
}

/// The maximum or the minimum of a row; NaN if it has one.
template <Intrinsic function>
HWY_INLINE float extreme_of(const float* x, Index count) {
  constexpr bool is_maximum = function == Intrinsic::maximum;
  if (count < lanes_of<Wide>) {
    auto extreme = hn::LoadU(Single(), x);
    for (Index i = 1; i < count; ++i) extreme = binary<function>(extreme, hn::LoadU(Single(), x + i));
    return hn::GetLane(extreme);
  }
  // The last vector may overlap the one before it.
  const Wide d;
  auto extreme = hn::LoadU(d, x + count - lanes_of<Wide>);
  auto has_nan = hn::IsNaN(extreme);
  for (Index i = 0; i + lanes_of<Wide> < count; i += lanes_of<Wide>) {
    const auto next = hn::LoadU(d, x + i);
    has_nan = hn::Or(has_nan, hn::IsNaN(next));
    extreme = is_maximum ? hn::Max(extreme, next) : hn::Min(extreme, next);
  }
  if (!hn::AllFalse(d, has_nan)) return std::numeric_limits<float>::quiet_NaN();
  return hn::GetLane(is_maximum ? hn::MaxOfLanes(d, extreme) : hn::MinOfLanes(d, extreme));
}

/// `y = function(x, value)` along a row.
template <Intrinsic function>
HWY_INLINE void apply_to_row(const float* x, float value, float* y, Index count) {
  each_vector(count, [&](auto d, Index i)
                         HWY_ATTR { hn::StoreU(binary<function>(hn::LoadU(d, x + i), hn::Set(d, value)), d, y + i); });
}

/// Of numbers that are at most 1, so that floats will do.
HWY_INLINE float sum_of_fractions(const float* x, Index count) {
  constexpr Index long_row = 4096;
  if (count >= long_row) return static_cast<float>(sum_of(x, count));
  float total = 0;
  Index i = 0;
  if (count >= lanes_of<Wide>) {
    const Wide d;
    auto sum = hn::LoadU(d, x);
    for (i = lanes_of<Wide>; i + lanes_of<Wide> <= count; i += lanes_of<Wide>) sum = hn::Add(sum, hn::LoadU(d, x + i));
    total = hn::GetLane(hn::SumOfLanes(d, sum));
  }
  for (; i < count; ++i) total += x[i];
  return total;
}

HWY_INLINE void exponentiate(const float* x, float* y, Index count) {
  each_vector(count, [&](auto d, Index i) HWY_ATTR { hn::StoreU(exp_of_negative(d, hn::LoadU(d, x + i)), d, y + i); });
}

HWY_INLINE float sum_of_exponentials(const float* x, Index count, std::span<float> room) {
  double total = 0;
  for (Index done = 0; done < count; done += std::ssize(room)) {
    const Index part = std::min<Index>(count - done, std::ssize(room));
    exponentiate(x + done, room.data(), part);
    total += sum_of_fractions(room.data(), part);
  }
  return static_cast<float>(total);
}

/// Takes the exponentials of many short rows at once, so that two classes vectorise as well as a thousand.
template <bool takes_log>
HWY_INLINE void softmax_rows(const RowBlock block) {
  constexpr Index group_elements = 1024;
  const Index length = block.columns;
  for (Index row = 0; row < block.rows;) {
    float* const y = block.y + row * length;
    Index size = 0;
    for (; row < block.rows && (size == 0 || size + length <= group_elements); ++row, size += length) {
      const float* x = block.x + row * block.x_row_stride;
      apply_to_row<Intrinsic::subtract>(x, extreme_of<Intrinsic::maximum>(x, length), y + size, length);
    }
    if constexpr (takes_log) {
      std::array<float, group_elements> powers;
      if (length <= group_elements) exponentiate(y, powers.data(), size);
      for (Index at = 0; at < size; at += length) {
        const float total = length <= group_elements ? sum_of_fractions(powers.data() + at, length)
                                                     : sum_of_exponentials(y, length, powers);
        apply_to_row<Intrinsic::subtract>(y + at, std::log(total), y + at, length);
      }
    } else {
      exponentiate(y, y, size);
      for (Index at = 0; at < size; at += length) {
        apply_to_row<Intrinsic::multiply>(y + at, 1 / sum_of_fractions(y + at, length), y + at, length);
      }
    }
  }
}

HWY_INLINE void standardize_row(const float* x, float* y, Index count, float epsilon) {
  const auto mean = static_cast<float>(sum_of(x, count) / static_cast<double>(count));
  const double squares = sum_of(x, count, [mean](auto d, auto value) HWY_ATTR {
    return binary<Intrinsic::squared_difference>(value, hn::Set(d, mean));
  });
  const float gain = 1 / std::sqrt(static_cast<float>(squares / static_cast<double>(count)) + epsilon);
  each_vector(count, [&](auto d, Index i) HWY_ATTR {
    hn::StoreU(hn::Mul(hn::Sub(hn::LoadU(d, x + i), hn::Set(d, mean)), hn::Set(d, gain)), d, y + i);
  });
}

template <RowFunction function>
void row_loop(const RowBlock& block) {
  using enum RowFunction;
  if constexpr (function == softmax || function == log_softmax) {
    softmax_rows<function == log_softmax>(block);
  } else {
    const Index count = block.columns;
    for (Index row = 0; row < block.rows; ++row) {
      const float* x = block.x + row * block.x_row_stride;
      if constexpr (function == sum) block.y[row] = static_cast<float>(sum_of(x, count));
      if constexpr (function == mean) block.y[row] = static_cast<float>(sum_of(x, count) / static_cast<double>(count));
      if constexpr (function == maximum) block.y[row] = extreme_of<Intrinsic::maximum>(x, count);
      if constexpr (function == minimum) block.y[row] = extreme_of<Intrinsic::minimum>(x, count);
      if constexpr (function == standardize) standardize_row(x, block.y + row * count, count, block.parameter);
    }
  }
}

/// Adds `rows` rows to the totals, in as many columns from `i` on as fill whole groups of vectors.
template <class D, int vectors>
HWY_INLINE void add_columns(const float* x, Index rows, Index row_stride, double* totals, Index& i, Index count) {
  for (const D d; i + vectors * lanes_of<D> <= count; i += vectors * lanes_of<D>) {
    Sums<D, 1, vectors> sums;
    sums.clear();
    sums.add(totals + i, 0);
    for (Index row = 0; row < rows; ++row) {
      RUNNEL_UNROLL for (int v = 0; v < vectors; ++v) {
        const auto next = hn::LoadU(hn::Rebind<float, D>(), x + row * row_stride + i + v * lanes_of<D>);
        sums.at[v] = hn::Add(sums.at[v], hn::PromoteTo(d, next));
      }
    }
    sums.store(totals + i, 0);
  }
}

inline void column_sum_loop(const RowBlock& block) {
  // A few rows at a time are read from end to end, which memory serves best.
  constexpr Index most_rows = 16;
  constexpr Index most_columns = 512;
  std::array<double, most_columns> totals;
  for (Index first = 0; first < block.columns; first += most_columns) {
    const Index count = std::min(most_columns, block.columns - first);
    std::fill_n(totals.begin(), count, 0.0);
    for (Index row = 0; row < block.rows; row += most_rows) {
      const float* x = block.x + row * block.x_row_stride + first;
      const Index rows = std::min(most_rows, block.rows - row);
      Index i = 0;
      add_columns<Doubles, 4>(x, rows, block.x_row_stride, totals.data(), i, count);
      add_columns<Doubles, 1>(x, rows, block.x_row_stride, totals.data(), i, count);
      add_columns<hn::CappedTag<double, 1>, 1>(x, rows, block.x_row_stride, totals.data(), i, count);
    }
    for (Index i = 0; i < count; ++i) block.y[first + i] = static_cast<float>(totals[i] / block.parameter);
  }
}
