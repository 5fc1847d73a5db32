#pragma once

// Order statistics and histograms.

#include <runnel/ops/bins.hpp>

#include <optional>

namespace runnel {
namespace ops {

struct NthElement {
  static constexpr std::string_view name = "NthElement";
  static constexpr std::string_view signature = "input: T, n: int32 -> values: T";
  static constexpr DTypeSet types = dtypes::reals;
  static Attributes defaults() { return {{"reverse", false}}; }
  static void infer(Inference& op) {
    const PartialShape& rows = op.shape_of_rank_at_least(0, 1);
    op.shape(1, 0);
    const Index n = detail::size_input(op, 1, "n");
    if (!rows.has_rank()) return;
    require(!is_known(n) || !is_known(rows.back()) || n < rows.back(), "a row of {} has no element {}", rows.back(), n);
    op.set_output(detail::erase_dim(rows.dims(), rows.rank() - 1));
  }
  /// Equal elements share it.
  static void gradient(auto& op) {
    const auto chosen = cast(equal(expand_dims(op.output(), -1), op.input()), op.input().dtype());
    op.pass(0, chosen * expand_dims(op.dy() / reduce_sum(chosen, -1), -1));
  }
};

/// A value outside the range counts for the nearest bin.
struct HistogramFixedWidth {
  static constexpr std::string_view name = "HistogramFixedWidth";
  static constexpr std::string_view signature = "values: T, value_range: T, nbins: int32 -> out: dtype";
  static constexpr DTypeSet types = detail::bin_types;
  static Attributes defaults() { return {{"dtype", DType::int32}}; }
  static void infer(Inference& op) {
    detail::require_type_among(op, "dtype", dtypes::indices);
    detail::common_length(op.shape(1, 1)[0], 2, "numbers in value_range", "ends");
    op.shape(2, 0);
    const Index bins = detail::size_input(op, 2, "nbins");
    require(bins != 0, "there must be a bin");
    op.set_output({bins});
  }
};

}  // namespace ops

namespace detail {
using StatisticsOps = OpList<ops::NthElement, ops::HistogramFixedWidth>;
}  // namespace detail
}  // namespace runnel
