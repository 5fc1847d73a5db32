// The loops that work along rows or down columns. Sums are kept as doubles, so that a long one of floats neither
// overflows nor loses its small terms.

using Doubles = WideOf<double>;

/// `x` in the type of `d`, which is its own or a wider one.
template <class D, class V>
HWY_INLINE hn::Vec<D> widened([[maybe_unused]] D d, V x) {
  if constexpr (std::same_as<V, hn::Vec<D>>) {
    return x;
  } else {
    return hn::PromoteTo(d, x);
  }
}

/// The sum of `term(d, x)` over a row.
template <class T, class Function>
HWY_INLINE double sum_of(const T* x, Index count, const Function& term) {
  constexpr Index lanes = lanes_of<Doubles>;
  const Doubles d;
  const hn::Rebind<T, Doubles> as_many;
  const auto at = [&](Index i) HWY_ATTR { return widened(d, term(as_many, hn::LoadU(as_many, x + i))); };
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
  for (; i < count; ++i) total += hn::GetLane(term(SingleOf<T>(), hn::LoadU(SingleOf<T>(), x + i)));
  return total;
}

template <class T>
HWY_INLINE double sum_of(const T* x, Index count) {
  return sum_of(x, count, [](auto /*d*/, auto value) HWY_ATTR { return value; });
}

/// The maximum or the minimum of a row; NaN if it has one.
template <Intrinsic function, class T>
HWY_INLINE T extreme_of(const T* x, Index count) {
  constexpr bool is_maximum = function == Intrinsic::maximum;
  constexpr Index lanes = lanes_of<WideOf<T>>;
  if (count < lanes) {
    auto extreme = hn::LoadU(SingleOf<T>(), x);
    for (Index i = 1; i < count; ++i) extreme = binary<function>(extreme, hn::LoadU(SingleOf<T>(), x + i));
    return hn::GetLane(extreme);
  }
  // The last vector may overlap the one before it.
  const WideOf<T> d;
  auto extreme = hn::LoadU(d, x + count - lanes);
  auto has_nan = hn::IsNaN(extreme);
  for (Index i = 0; i + lanes < count; i += lanes) {
    const auto next = hn::LoadU(d, x + i);
    has_nan = hn::Or(has_nan, hn::IsNaN(next));
    extreme = is_maximum ? hn::Max(extreme, next) : hn::Min(extreme, next);
  }
  if (!hn::AllFalse(d, has_nan)) return std::numeric_limits<T>::quiet_NaN();
  return hn::GetLane(is_maximum ? hn::MaxOfLanes(d, extreme) : hn::MinOfLanes(d, extreme));
}

/// `y = function(x, value)` along a row.
template <Intrinsic function, class T>
HWY_INLINE void apply_to_row(const T* x, T value, T* y, Index count) {
  each_vector<T>(count, [&](auto d, Index i) HWY_ATTR {
    hn::StoreU(binary<function>(hn::LoadU(d, x + i), hn::Set(d, value)), d, y + i);
  });
}

/// Of numbers that are at most 1, so that their own type will do.
template <class T>
HWY_INLINE T sum_of_fractions(const T* x, Index count) {
  constexpr Index long_row = 4096;
  constexpr Index lanes = lanes_of<WideOf<T>>;
  if (count >= long_row) return static_cast<T>(sum_of(x, count));
  T total = 0;
  Index i = 0;
  if (count >= lanes) {
    const WideOf<T> d;
    auto sum = hn::LoadU(d, x);
    for (i = lanes; i + lanes <= count; i += lanes) sum = hn::Add(sum, hn::LoadU(d, x + i));
    total = hn::GetLane(hn::SumOfLanes(d, sum));
  }
  for (; i < count; ++i) total += x[i];
  return total;
}

template <class T>
HWY_NOINLINE void exponentiate(const T* x, T* y, Index columns) {
  cover_row<T, false>(columns, [&](auto d, Index i, Index count) HWY_ATTR {
    store_up_to(exp_of_negative(d, load_up_to(d, x + i, count)), d, y + i, count);
  });
}

template <class T>
HWY_INLINE T sum_of_exponentials(const T* x, Index count, std::span<T> room) {
  double total = 0;
  for (Index done = 0; done < count; done += std::ssize(room)) {
    const Index part = std::min<Index>(count - done, std::ssize(room));
    exponentiate(x + done, room.data(), part);
    total += sum_of_fractions(room.data(), part);
  }
  return static_cast<T>(total);
}

/// Takes the exponentials of many short rows at once, so that two classes vectorise as well as a thousand.
template <bool takes_log, class T>
HWY_INLINE void softmax_rows(const RowBlock block) {
  constexpr Index group_elements = 1024;
  const Index length = block.columns;
  for (Index row = 0; row < block.rows;) {
    T* const y = static_cast<T*>(block.y) + row * length;
    Index size = 0;
    for (; row < block.rows && (size == 0 || size + length <= group_elements); ++row, size += length) {
      const T* x = static_cast<const T*>(block.x) + row * block.x_row_stride;
      apply_to_row<Intrinsic::subtract>(x, extreme_of<Intrinsic::maximum>(x, length), y + size, length);
    }
    if constexpr (takes_log) {
      std::array<T, group_elements> powers;
      if (length <= group_elements) exponentiate(y, powers.data(), size);
      for (Index at = 0; at < size; at += length) {
        const T total = length <= group_elements ? sum_of_fractions(powers.data() + at, length)
                                                 : sum_of_exponentials<T>(y, length, powers);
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

template <RowFunction function, class T>
void row_loop(const RowBlock& block) {
  using enum RowFunction;
  if constexpr (function == softmax || function == log_softmax) {
    softmax_rows<function == log_softmax, T>(block);
  } else {
    const Index count = block.columns;
    T* const y = static_cast<T*>(block.y);
    for (Index row = 0; row < block.rows; ++row) {
      const T* x = static_cast<const T*>(block.x) + row * block.x_row_stride;
      if constexpr (function == sum) y[row] = static_cast<T>(sum_of(x, count));
      if constexpr (function == mean) y[row] = static_cast<T>(sum_of(x, count) / static_cast<double>(count));
      if constexpr (function == maximum) y[row] = extreme_of<Intrinsic::maximum>(x, count);
      if constexpr (function == minimum) y[row] = extreme_of<Intrinsic::minimum>(x, count);
      if constexpr (function == standardize)
        standardize_row(x, y + row * count, count, static_cast<float>(block.parameter));
    }
  }
}

/// Combines `rows` rows with the totals, in as many columns from `i` on as fill whole groups of vectors.
template <Intrinsic function, class D, int vectors, class T>
HWY_INLINE void fold_columns(const T* x, Index rows, Index row_stride, hn::TFromD<D>* totals, Index& i, Index count) {
  for (const D d; i + vectors * lanes_of<D> <= count; i += vectors * lanes_of<D>) {
    hn::Vec<D> folded[vectors];  // NOLINT(modernize-avoid-c-arrays): a template argument would lose its attributes
    RUNNEL_UNROLL for (int v = 0; v < vectors; ++v) folded[v] = hn::LoadU(d, totals + i + v * lanes_of<D>);
    for (Index row = 0; row < rows; ++row) {
      RUNNEL_UNROLL for (int v = 0; v < vectors; ++v) {
        const auto next = hn::LoadU(hn::Rebind<T, D>(), x + row * row_stride + i + v * lanes_of<D>);
        folded[v] = binary<function>(folded[v], widened(d, next));
      }
    }
    RUNNEL_UNROLL for (int v = 0; v < vectors; ++v) hn::StoreU(folded[v], d, totals + i + v * lanes_of<D>);
  }
}

/// For `add`, `maximum` and `minimum`.
template <Intrinsic function, class T>
void column_loop(const RowBlock& block) {
  constexpr bool adds = function == Intrinsic::add;
  using Total = std::conditional_t<adds, double, T>;
  constexpr Total most = std::numeric_limits<Total>::infinity();
  constexpr Total start = adds ? 0 : (function == Intrinsic::maximum ? -most : most);
  // A few rows at a time are read from end to end, which memory serves best.
  constexpr Index most_rows = 16;
  constexpr Index most_columns = 512;
  std::array<Total, most_columns> totals;
  for (Index first = 0; first < block.columns; first += most_columns) {
    const Index count = std::min(most_columns, block.columns - first);
    // Many narrow rows that follow each other are folded as fewer long ones, which fill the vectors.
    const bool is_narrow =
        block.x_row_stride == count && count * most_rows < most_columns && block.rows >= 4 * most_rows;
    const Index group = is_narrow ? most_rows : 1;
    const Index width = group * count;
    const Index stride = group * block.x_row_stride;
    const T* const x = static_cast<const T*>(block.x) + first;
    each_vector<Total>(width, [&](auto d, Index i) HWY_ATTR { hn::StoreU(hn::Set(d, start), d, &totals[i]); });
    for (Index row = 0; row < block.rows / group; row += most_rows) {
      const Index rows = std::min(most_rows, block.rows / group - row);
      Index i = 0;
      fold_columns<function, WideOf<Total>, 4>(x + row * stride, rows, stride, totals.data(), i, width);
      fold_columns<function, WideOf<Total>, 1>(x + row * stride, rows, stride, totals.data(), i, width);
      fold_columns<function, SingleOf<Total>, 1>(x + row * stride, rows, stride, totals.data(), i, width);
    }
    if (is_narrow) {
      Index i = 0;
      fold_columns<function, SingleOf<Total>, 1>(&totals[count], group - 1, count, totals.data(), i, count);
      i = 0;
      fold_columns<function, SingleOf<Total>, 1>(x + block.rows / group * stride, block.rows % group, count,
                                                 totals.data(), i, count);
    }
    T* const y = static_cast<T*>(block.y) + first;
    each_vector<Total>(count, [&]<class D>(D d, Index i) HWY_ATTR {
      const hn::Rebind<T, D> results;
      const auto total = adds ? hn::LoadU(d, &totals[i]) / splat(d, block.parameter) : hn::LoadU(d, &totals[i]);
      if constexpr (std::same_as<T, Total>) {
        hn::StoreU(total, results, y + i);
      } else if constexpr (has_rounding) {
        hn::StoreU(hn::DemoteTo(results, total), results, y + i);
      } else {
        for (Index at = i; at < i + lanes_of<D>; ++at) y[at] = static_cast<T>(totals[at] / block.parameter);
      }
    });
  }
}
