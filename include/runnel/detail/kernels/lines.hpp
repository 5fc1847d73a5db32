#pragma once

#include <runnel/core/shape.hpp>
#include <runnel/core/stop_check.hpp>
#include <runnel/detail/ops/dimensions.hpp>

#include <algorithm>
#include <array>
#include <concepts>
#include <cstring>

namespace runnel::detail {

/// A tensor seen as the lines that run along one axis.
struct Lines {
  Index count;
  Index length;
  Index stride;

  Lines(const Shape& shape, Index given_axis) {
    const int axis = normalize_axis(given_axis, shape.rank());
    length = shape[axis];
    stride = shape.size(axis + 1, shape.rank());
    count = shape.size(0, axis) * stride;
  }

  Index start(Index line) const { return line / stride * length * stride + line % stride; }
};

/// Combines elements into `total` from `i` on, as long as they fill whole groups of independent chains.
template <class Op, Index chains, class Total, class T>
void fold_in_chains(const T* x, Index& i, Index count, Total& total) {
  if (count - i < 2 * chains) return;
  std::array<Total, chains> partial;
  partial.fill(Op::template identity<Total>());
  const T* const end = x + i + (count - i) / chains * chains;
  for (const T* group = x + i; group != end; group += chains) {
    for (Index j = 0; j < chains; ++j) partial[j] = Op::combine(partial[j], static_cast<Total>(group[j]));
  }
  constexpr Index few = 8;
  for (Index first = few; first < chains; first += few) {
    for (Index j = 0; j < few; ++j) partial[j] = Op::combine(partial[j], partial[first + j]);
  }
  for (Index j = 0; j < few; ++j) total = Op::combine(total, partial[j]);
  i = end - x;
}

/// Combines contiguous elements in several independent chains, which the compiler can vectorise.
template <class Op, class Total, class T>
Total fold_line(const T* x, Index count) {
  Total total = Op::template identity<Total>();
  if constexpr (std::same_as<T, bool>) {  // one element that is not the identity decides
    return count > 0 && std::memchr(x, total ? 0 : 1, count) != nullptr ? !total : total;
  }
  Index i = 0;
  // Integers take the plain loop, which the compiler may reorder and vectorise by itself. Besides, g++ 12 miscompiles
  // the chains that widen int8.
  if constexpr (std::floating_point<T>) {
    constexpr Index long_line = 256;  // repays more chains, which take longer to combine
    if (count >= long_line) fold_in_chains<Op, 32>(x, i, count, total);
  }
  if constexpr (!std::integral<T>) fold_in_chains<Op, 8>(x, i, count, total);
  for (; i < count; ++i) total = Op::combine(total, static_cast<Total>(x[i]));
  return total;
}

/// Combines `term` of each element of a dense matrix into the total of its column. Many narrow rows are first folded as
/// fewer long ones, which fill the vectors.
template <class Op, class Total, class T, class Term>
void fold_columns(const T* x, Index rows, Index columns, Total* totals, StopCheck& stop, const Term& term) {
  constexpr Index long_row = 256;
  const Index group = columns < long_row && rows * columns >= 4 * long_row ? long_row / columns : 1;
  std::array<Total, long_row> partial;
  const auto fold = [&](Total* into, Index count, Index width) {
    for (; count > 0; --count, x += width, stop.after(width)) {
      for (Index i = 0; i < width; ++i) into[i] = Op::combine(into[i], term(x[i]));
    }
  };
  if (group > 1) {
    partial.fill(Op::template identity<Total>());
    fold(partial.data(), rows / group, group * columns);
    for (Index row = 0; row < group; ++row) {
      for (Index i = 0; i < columns; ++i) totals[i] = Op::combine(totals[i], partial[row * columns + i]);
    }
    rows %= group;
  }
  fold(totals, rows, columns);
}

}  // namespace runnel::detail
