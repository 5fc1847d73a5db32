#pragma once

// Ops on sparse tensors. Each sparse tensor is given as three inputs: the coordinates of its entries, their values, and
// its dense shape.

#include <runnel/detail/ops/gradient_tools.hpp>
#include <runnel/detail/ops/operand_checks.hpp>

#include <cstdint>
#include <limits>
#include <vector>

namespace runnel {
namespace detail {

/// The number of entries and the rank of the sparse tensor in three inputs, which lie `stride` apart.
inline Dims sparse_input_extent(const Inference& op, int first = 0, int stride = 1) {
  const PartialShape indices = op.shape(first, 2);
  return {common_length(indices[0], op.shape(first + stride, 1)[0], "indices", "values"),
          common_length(indices[1], op.shape(first + 2 * stride, 1)[0], "coordinates", "dimensions")};
}

/// Gives three outputs the shapes of a sparse tensor of this rank.
inline void set_sparse_output(Inference& op, Index rank, int first = 0, int stride = 1) {
  op.set_output(first, {unknown_dim, rank});
  op.set_output(first + stride, {unknown_dim});
  op.set_output(first + 2 * stride, {rank});
}

/// What the sum of a segment is divided by.
enum class SegmentDivisor : std::uint8_t { none, count, root_of_count };

template <SegmentDivisor segment_divisor>
struct SparseSegments {
  static constexpr std::string_view signature = "data: T, indices: Tidx, segment_ids: Tsegmentids -> output: T";
  static constexpr SegmentDivisor divisor = segment_divisor;
  static constexpr DTypeSet types = divisor == SegmentDivisor::none ? dtypes::reals : dtypes::floats;
  static void infer(Inference& op) {
    require_type_among(op, "Tidx", dtypes::indices);
    require_type_among(op, "Tsegmentids", dtypes::indices);
    const PartialShape& data = op.shape_of_rank_at_least(0, 1);
    common_length(op.shape(1, 1)[0], op.shape(2, 1)[0], "indices", "segment ids");
    Index segments = unknown_dim;
    if (op.input_count() > 3) {
      op.shape(3, 0);
      segments = size_input(op, 3, "num_segments");
      require(segments != 0 || compatible(op.shape(2).size(), 0), "there are segment ids, but num_segments is 0");
    } else if (const std::optional<Dims> ids = op.integers(2)) {
      const Index limit =
          op.dtype(2) == DType::int32 ? std::numeric_limits<std::int32_t>::max() : std::numeric_limits<Index>::max();
      require(ids->empty() || (ids->back() >= 0 && ids->back() < limit), "a segment id must be in [0, {})", limit);
      segments = ids->empty() ? 0 : ids->back() + 1;
    }
    if (data.has_rank()) op.set_output(with_dim(data.dims(), 0, segments));
  }
  static void gradient(auto& op) {
    const auto segments = op.input(2);
    auto rows = gather(op.dy(), segments);
    if constexpr (divisor != SegmentDivisor::none) {
      const auto counts = gather(op.make("SegmentSum", {ones_like(rows), segments}), segments);
      rows = rows / (divisor == SegmentDivisor::count ? counts : sqrt(counts));
    }
    op.pass(0, op.make("UnsortedSegmentSum", {rows, op.input(1), gather(shape_of(op.input(), DType::int64), 0)}));
  }
};

template <SegmentDivisor segment_divisor>
struct CountedSparseSegments : SparseSegments<segment_divisor> {
  static constexpr std::string_view signature =
      "data: T, indices: Tidx, segment_ids: Tsegmentids, num_segments: Tnumsegments -> output: T";
};

/// The inputs are N lists of indices, of values and of shapes, and then dense matrices.
struct CrossesColumns {
  static void infer(Inference& op) {
    const auto sparse = static_cast<int>(op.attribute<Index>("N"));
    const auto dense = static_cast<int>(op.attribute<std::vector<DType>>("dense_types").size());
    require(std::ssize(op.attribute<std::vector<DType>>("sparse_types")) == sparse, "sparse_types must have N members");
    for (int column = 0; column < sparse; ++column) {
      const PartialShape indices = op.shape(column, 2);
      common_length(indices[0], op.shape(sparse + column, 1)[0], "indices", "values");
      require(compatible(indices[1], 2) && compatible(op.shape(2 * sparse + column, 1)[0], 2),
              "only matrices can be crossed");
    }
    for (int column = 0; column < dense; ++column) op.shape(3 * sparse + column, 2);
    op.set_output(0, {unknown_dim, 2});
    op.set_output(1, {unknown_dim});
    op.set_output(2, {2});
  }
};

/// The gradient rule of an op that moves or drops entries, whose values are its input 1 and its output 1.
void pass_to_moved_entries(auto& op) {
  auto operands = op.all_inputs();
  operands[1] = positions_of(op, op.input(1));
  op.pass(1, summed_at_positions(op, op.dy(1), op.make(op.type(), operands).output(1), op.input(1)));
}

}  // namespace detail

namespace ops {

struct SparseToDense {
  static constexpr std::string_view name = "SparseToDense";
  static constexpr std::string_view signature =
      "sparse_indices: Tindices, output_shape: Tindices, sparse_values: T, default_value: T -> dense: T";
  static Attributes defaults() { return {{"validate_indices", true}}; }
  static void infer(Inference& op) {
    detail::require_type_among(op, "Tindices", dtypes::indices);
    const PartialShape& indices = op.shape(0);
    const Index rank = op.shape(1, 1)[0];
    require(indices.rank() <= 2 && op.shape(2).rank() <= 1, "cannot place values of shape {} at indices of shape {}",
            op.shape(2), indices);
    op.shape(3, 0);
    if (indices.has_rank()) {
      detail::common_length(indices.rank() == 2 ? indices[1] : 1, rank, "coordinates", "dimensions");
      if (op.shape(2).rank() == 1)
        detail::common_length(indices.rank() > 0 ? indices[0] : 1, op.shape(2)[0], "indices", "values");
    }
    op.set_output(op.shape_from_tensor(1));
    require(op.output_shape().size() != 0 || compatible(indices.size(), 0), "the shape {} has no room for entries",
            op.output_shape());
  }
  static void gradient(auto& op) {
    const auto indices = op.make("Reshape", {op.input(0), {-1, element_count(op.input(1))}});
    const auto at_entries = op.make("GatherNd", {op.dy(), indices});
    op.pass_summed(2, at_entries);
    op.pass(3, reduce_sum(op.dy()) - reduce_sum(at_entries));
  }
};

struct SparseFillEmptyRows {
  static constexpr std::string_view name = "SparseFillEmptyRows";
  static constexpr std::string_view signature =
      "indices: int64, values: T, dense_shape: int64, default_value: T -> output_indices: int64, output_values: T, "
      "empty_row_indicator: bool, reverse_index_map: int64";
  static void infer(Inference& op) {
    const Dims extent = detail::sparse_input_extent(op);
    require(extent[1] != 0, "a scalar has no rows to fill");
    op.shape(3, 0);
    op.set_output(0, {unknown_dim, extent[1]});
    op.set_output(1, {unknown_dim});
    op.set_output(2, {unknown_dim});
    op.set_output(3, {extent[0]});
  }
  static void gradient(auto& op) {
    const auto parts = op.make("SparseFillEmptyRowsGrad", {op.output(3), op.dy(1)});
    op.pass(1, parts.output(0));
    op.pass(3, parts.output(1));
  }
};

struct SparseReshape {
  static constexpr std::string_view name = "SparseReshape";
  static constexpr std::string_view signature =
      "input_indices: int64, input_shape: int64, new_shape: int64 -> output_indices: int64, output_shape: int64";
  static void infer(Inference& op) {
    const PartialShape indices = op.shape(0, 2);
    detail::common_length(indices[1], op.shape(1, 1)[0], "coordinates", "dimensions");
    const Index rank = op.shape(2, 1)[0];
    op.set_output(0, {indices[0], rank});
    op.set_output(1, {rank});
  }
};

struct SparseReorder {
  static constexpr std::string_view name = "SparseReorder";
  static constexpr std::string_view signature =
      "input_indices: int64, input_values: T, input_shape: int64 -> output_indices: int64, output_values: T";
  static void infer(Inference& op) {
    const Dims extent = detail::sparse_input_extent(op);
    op.set_output(0, extent);
    op.set_output(1, {extent[0]});
  }
  static void gradient(auto& op) { detail::pass_to_moved_entries(op); }
};

struct SparseSlice {
  static constexpr std::string_view name = "SparseSlice";
  static constexpr std::string_view signature =
      "indices: int64, values: T, shape: int64, start: int64, size: int64 -> output_indices: int64, output_values: T, "
      "output_shape: int64";
  static void infer(Inference& op) {
    Index rank = detail::sparse_input_extent(op)[1];
    rank = detail::common_length(op.shape(3, 1)[0], rank, "starts", "dimensions");
    rank = detail::common_length(op.shape(4, 1)[0], rank, "sizes", "dimensions");
    op.set_output(0, {unknown_dim, rank});
    op.set_output(1, {unknown_dim});
    op.set_output(2, {rank});
  }
  static void gradient(auto& op) { detail::pass_to_moved_entries(op); }
};

struct SparseTensorDenseMatMul {
  static constexpr std::string_view name = "SparseTensorDenseMatMul";
  static constexpr std::string_view signature = "a_indices: Tindices, a_values: T, a_shape: int64, b: T -> product: T";
  static constexpr DTypeSet types = dtypes::inexact | DTypeSet{DType::int32};
  static Attributes defaults() { return {{"adjoint_a", false}, {"adjoint_b", false}}; }
  static void infer(Inference& op) {
    detail::require_type_among(op, "Tindices", dtypes::indices);
    require(compatible(detail::sparse_input_extent(op)[1], 2), "the sparse operand must be a matrix");
    PartialShape a = op.shape_from_tensor(2);
    if (!a.has_rank()) a = PartialShape::of_rank(2);
    const PartialShape b = op.shape(3, 2);
    const int a_rows = op.attribute<bool>("adjoint_a") ? 1 : 0;
    const int b_rows = op.attribute<bool>("adjoint_b") ? 1 : 0;
    require(compatible(a[1 - a_rows], b[b_rows]), "cannot multiply {} by {}", a, b);
    op.set_output({a[a_rows], b[1 - b_rows]});
  }
  static void gradient(auto& op) {
    const bool adjoint_a = op.template attribute<bool>("adjoint_a");
    const bool adjoint_b = op.template attribute<bool>("adjoint_b");
    const auto as_given = [&](const auto& b) { return adjoint_b ? conj(transpose(b, Dims{1, 0})) : b; };
    const auto rows_at = [&](const auto& x, bool at_columns) {
      return gather(x, op.make("GatherV2", {op.input(0), at_columns ? 1 : 0, 1}));
    };
    const auto to_a = reduce_sum(rows_at(op.dy(), adjoint_a) * conj(rows_at(as_given(op.input(3)), !adjoint_a)), 1);
    op.pass(1, adjoint_a ? conj(to_a) : to_a);
    op.pass(3, as_given(op.make(name, {op.input(0), op.input(1), op.input(2), op.dy()}, {{"adjoint_a", !adjoint_a}})));
  }
};

struct SparseCross : detail::CrossesColumns {
  static constexpr std::string_view name = "SparseCross";
  static constexpr std::string_view signature =
      "indices: N*int64, values: sparse_types..., shapes: N*int64, dense_inputs: dense_types... -> output_indices: "
      "int64, output_values: out_type, output_shape: int64";
};

struct SparseCrossV2 : detail::CrossesColumns {
  static constexpr std::string_view name = "SparseCrossV2";
  static constexpr std::string_view signature =
      "indices: N*int64, values: sparse_types..., shapes: N*int64, dense_inputs: dense_types..., sep: string -> "
      "output_indices: int64, output_values: string, output_shape: int64";
  static void infer(Inference& op) {
    CrossesColumns::infer(op);
    op.shape(op.input_count() - 1, 0);
  }
};

struct SparseCrossHashed : detail::CrossesColumns {
  static constexpr std::string_view name = "SparseCrossHashed";
  static constexpr std::string_view signature =
      "indices: N*int64, values: sparse_types..., shapes: N*int64, dense_inputs: dense_types..., num_buckets: int64, "
      "strong_hash: bool, salt: int64 -> output_indices: int64, output_values: int64, output_shape: int64";
  static void infer(Inference& op) {
    CrossesColumns::infer(op);
    const int salt = op.input_count() - 1;
    detail::require_scalar_inputs(op, {salt - 2, salt - 1});
    require(compatible(op.shape(salt).size(), 2), "the salt must be 2 numbers, but its shape is {}", op.shape(salt));
  }
};

struct SparseSegmentSum : detail::SparseSegments<detail::SegmentDivisor::none> {
  static constexpr std::string_view name = "SparseSegmentSum";
};

struct SparseSegmentSumWithNumSegments : detail::CountedSparseSegments<detail::SegmentDivisor::none> {
  static constexpr std::string_view name = "SparseSegmentSumWithNumSegments";
};

struct SparseSegmentMean : detail::SparseSegments<detail::SegmentDivisor::count> {
  static constexpr std::string_view name = "SparseSegmentMean";
};

struct SparseSegmentMeanWithNumSegments : detail::CountedSparseSegments<detail::SegmentDivisor::count> {
  static constexpr std::string_view name = "SparseSegmentMeanWithNumSegments";
};

struct SparseSegmentSqrtN : detail::SparseSegments<detail::SegmentDivisor::root_of_count> {
  static constexpr std::string_view name = "SparseSegmentSqrtN";
};

struct SparseSegmentSqrtNWithNumSegments : detail::CountedSparseSegments<detail::SegmentDivisor::root_of_count> {
  static constexpr std::string_view name = "SparseSegmentSqrtNWithNumSegments";
};

}  // namespace ops

namespace detail {
using SparseOps =
    OpList<ops::SparseToDense, ops::SparseFillEmptyRows, ops::SparseReshape, ops::SparseReorder, ops::SparseSlice,
           ops::SparseTensorDenseMatMul, ops::SparseCross, ops::SparseCrossV2, ops::SparseCrossHashed,
           ops::SparseSegmentSum, ops::SparseSegmentSumWithNumSegments, ops::SparseSegmentMean,
           ops::SparseSegmentMeanWithNumSegments, ops::SparseSegmentSqrtN, ops::SparseSegmentSqrtNWithNumSegments>;
}  // namespace detail
}  // namespace runnel
