#include "reduce_rows.hpp"

#include <runnel/detail/ops/arithmetic.hpp>

#include <algorithm>
#include <array>

namespace runnel::detail {
namespace {

template <class T, auto merge>
void reduce_rows_with(const Contribution& how, const T* rows, Index length, T* result) {
  using Wide = Computed<T>;
  constexpr Index block = 1024;
  const auto divisor = static_cast<Wide>(how.divides ? how.group_size : 1);
  std::array<Wide, block> totals{};
  for (Index first = 0; first < length; first += block) {
    const Index count = std::min(block, length - first);
    for (Index i = 0; i < count; ++i) totals[i] = static_cast<Wide>(rows[first + i]);
    for (int rank = 1; rank < how.group_size; ++rank) {
      const T* const row = rows + rank * length + first;
      for (Index i = 0; i < count; ++i) totals[i] = merge(totals[i], static_cast<Wide>(row[i]));
    }
    for (Index i = 0; i < count; ++i) result[first + i] = static_cast<T>(totals[i] / divisor);
  }
}

}  // namespace

void reduce_rows(const Contribution& how, const void* rows, Index length, void* result) {
  dispatch<dtypes::floats | dtypes::indices>(how.dtype, [&]<class T>() {
    using Wide = Computed<T>;
    constexpr std::array in_order{reduce_rows_with<T, plus<Wide>>, reduce_rows_with<T, times<Wide>>,
                                  reduce_rows_with<T, smaller<Wide>>, reduce_rows_with<T, larger<Wide>>};
    in_order.at(static_cast<std::size_t>(how.reduction))(how, static_cast<const T*>(rows), length,
                                                         static_cast<T*>(result));
  });
}

}  // namespace runnel::detail
