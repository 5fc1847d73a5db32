#pragma once

// The ops that take a gradient back through the sums of segments, or through the filling of empty rows.

#include <runnel/detail/ops/operand_checks.hpp>
#include <runnel/ops/sparse.hpp>

namespace runnel {
namespace detail {

template <SegmentDivisor segment_divisor>
struct SparseSegmentsGradient {
  static constexpr std::string_view signature =
      "grad: T, indices: Tidx, segment_ids: Tsegmentids, output_dim0: int32 -> output: T";
  static constexpr SegmentDivisor divisor = segment_divisor;
  static constexpr DTypeSet types = dtypes::floats;
  static void infer(Inference& op) {
    require_type_among(op, "Tidx", dtypes::indices);
    require_type_among(op, "Tsegmentids", dtypes::indices);
    const PartialShape& gradient = op.shape_of_rank_at_least(0, 1);
    common_length(op.shape(1, 1)[0], op.shape(2, 1)[0], "indices", "segment ids");
    op.shape(3, 0);
    const Index rows = size_input(op, 3, "the number of rows");
    const bool is_sparse = op.output_count() > 1;
    if (gradient.has_rank()) op.set_output(with_dim(gradient.dims(), 0, is_sparse ? unknown_dim : rows));
    if (is_sparse) op.set_output(1, {unknown_dim});
  }
};

/// It gives only the rows that are among the indices.
template <SegmentDivisor segment_divisor>
struct SparseSegmentsRowGradient : SparseSegmentsGradient<segment_divisor> {
  static constexpr std::string_view signature =
      "grad: T, indices: Tidx, segment_ids: Tsegmentids, dense_output_dim0: int32 -> output: T, "
      "sorted_unique_indices: Tidx";
};

}  // namespace detail

namespace ops {

struct SparseSegmentSumGrad : detail::SparseSegmentsGradient<detail::SegmentDivisor::none> {
  static constexpr std::string_view name = "SparseSegmentSumGrad";
};

struct SparseSegmentSumGradV2 : detail::SparseSegmentsRowGradient<detail::SegmentDivisor::none> {
  static constexpr std::string_view name = "SparseSegmentSumGradV2";
};

struct SparseSegmentMeanGrad : detail::SparseSegmentsGradient<detail::SegmentDivisor::count> {
  static constexpr std::string_view name = "SparseSegmentMeanGrad";
};

struct SparseSegmentMeanGradV2 : detail::SparseSegmentsRowGradient<detail::SegmentDivisor::count> {
  static constexpr std::string_view name = "SparseSegmentMeanGradV2";
};

struct SparseSegmentSqrtNGrad : detail::SparseSegmentsGradient<detail::SegmentDivisor::root_of_count> {
  static constexpr std::string_view name = "SparseSegmentSqrtNGrad";
};

struct SparseSegmentSqrtNGradV2 : detail::SparseSegmentsRowGradient<detail::SegmentDivisor::root_of_count> {
  static constexpr std::string_view name = "SparseSegmentSqrtNGradV2";
};

struct SparseFillEmptyRowsGrad {
  static constexpr std::string_view name = "SparseFillEmptyRowsGrad";
  static constexpr std::string_view signature =
      "reverse_index_map: int64, grad_values: T -> d_values: T, d_default_value: T";
  static constexpr DTypeSet types = dtypes::numbers;
  static void infer(Inference& op) {
    op.shape(1, 1);
    op.set_output(0, op.shape(0, 1));
    op.set_output(1, {});
  }
};

}  // namespace ops

namespace detail {
using SparseGradientOps = OpList<ops::SparseSegmentSumGrad, ops::SparseSegmentSumGradV2, ops::SparseSegmentMeanGrad,
                                 ops::SparseSegmentMeanGradV2, ops::SparseSegmentSqrtNGrad,
                                 ops::SparseSegmentSqrtNGradV2, ops::SparseFillEmptyRowsGrad>;
}  // namespace detail
}  // namespace runnel
