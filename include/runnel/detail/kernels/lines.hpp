#pragma once

#include <runnel/core/shape.hpp>
#include <runnel/detail/ops/dimensions.hpp>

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

/// Combines contiguous elements in several independent chains, which the compiler can vectorise.
template <class Op, class Total, class T>
Total fold_line(const T* x, Index count) {
  constexpr Index chains = 8;
  Total total = Op::template identity<Total>();
  if constexpr (std::same_as<T, bool>) {  // one element that is not the identity decides
    return count > 0 && std::memchr(x, total ? 0 : 1, count) != nullptr ? !total : total;
  }
  Index i = 0;
  // Integers take the plain loop, which the compiler may reorder and vectorise by itself. Besides, g++ 12 miscompiles
  // the chains that widen int8.
  if (!std::integral<T> && count >= 2 * chains) {
    std::array<Total, chains> partial;
    partial.fill(total);
    for (; i + chains <= count; i += chains) {
      for (Index j = 0; j < chains; ++j) partial[j] = Op::combine(partial[j], static_cast<Total>(x[i + j]));
    }
    for (const Total& part : partial) total = Op::combine(total, part);
  }
  for (; i < count; ++i) total = Op::combine(total, static_cast<Total>(x[i]));
  return total;
}

}  // namespace runnel::detail
