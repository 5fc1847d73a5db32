#pragma once

// Arithmetic between sparse and dense tensors, reductions of sparse ones, and counts as sparse tensors.

#include <runnel/detail/ops/gradient_tools.hpp>
#include <runnel/ops/binary.hpp>
#include <runnel/ops/scatter.hpp>
#include <runnel/ops/sparse.hpp>

namespace runnel {
namespace detail {

/// For gradient rules: the elements of `dense`, broadcast, at the entries of the sparse tensor in the first three
/// inputs.
auto at_entries(const auto& op, const auto& dense) {
  const auto zeros = cast(zeros_like(op.input(1)), dense.dtype());
  return op.make("SparseDenseCwiseAdd", {op.input(0), zeros, op.input(2), dense});
}

struct CombinesWithDense {};

/// Gives new values for the entries of a sparse tensor. The dense one is broadcast to its shape.
template <class CombiningRule>
struct SparseWithDense : CombinesWithDense {
  using Rule = CombiningRule;
  static constexpr std::string_view signature =
      "sp_indices: int64, sp_values: T, sp_shape: int64, dense: T -> output: T";
  static constexpr DTypeSet types = dtypes::numbers;
  static void infer(Inference& op) { op.set_output({sparse_input_extent(op)[0]}); }

 protected:
  /// Both gradients have an element for each entry.
  static void pass_at_entries(auto& op, const auto& to_values, const auto& to_dense) {
    const auto dense = op.input(3);
    op.pass(1, to_values);
    op.pass(3, summed_at_positions(op, to_dense, at_entries(op, positions_of(op, dense)), dense));
  }
};

struct ReducesSparse {};

/// Only the entries take part, so a result with none is 0, or is left out if the result is sparse.
template <class CombiningRule>
struct SparseReduction : ReducesSparse {
  using Rule = CombiningRule;
  static constexpr std::string_view signature =
      "input_indices: int64, input_values: T, input_shape: int64, reduction_axes: int32 -> output: T";
  static constexpr DTypeSet types = Rule::types - dtypes::strings - dtypes::booleans;
  static Attributes defaults() { return {{"keep_dims", false}}; }
  static void infer(Inference& op) {
    sparse_input_extent(op);
    require(op.shape(3).rank() <= 1, "the axes must be a scalar or a vector, but their shape is {}", op.shape(3));
    if (op.output_count() > 1) return set_sparse_outputs(op, unknown_dim);
    const std::optional<Dims> dims = op.integers(2);
    const std::optional<Dims> axes = op.integers(3);
    if (!dims || !axes || std::ranges::any_of(*dims, [](Index dim) { return dim < 0; })) return;
    std::vector<bool> is_reduced(dims->size());
    for (const Index axis : *axes) is_reduced[normalize_axis(axis, static_cast<int>(dims->size()))] = true;
    Dims kept;
    for (std::size_t axis = 0; axis < dims->size(); ++axis) {
      if (!is_reduced[axis] || op.attribute<bool>("keep_dims")) kept.push_back(is_reduced[axis] ? 1 : (*dims)[axis]);
    }
    op.set_output(kept);
  }

  static void set_sparse_outputs(Inference& op, Index rank) {
    op.set_output(0, {unknown_dim, rank});
    op.set_output(1, {unknown_dim});
    op.set_output(2, {rank});
  }
};

template <class Op>
struct WithSparseResult : Op {
  static constexpr std::string_view signature =
      "input_indices: int64, input_values: T, input_shape: int64, reduction_axes: int32 -> output_indices: int64, "
      "output_values: T, output_shape: int64";
};

/// Counts the values in each row, or adds up their weights. The weights are the last input.
struct CountsToSparse {
  static constexpr DTypeSet types = dtypes::indices;
  static constexpr DTypeSet count_types = dtypes::indices | DTypeSet{DType::float32, DType::float64};
  static Attributes defaults() { return {{"minlength", -1}, {"maxlength", -1}}; }

 protected:
  static void infer_counts(Inference& op, int values) {
    require_type_among(op, "output_type", count_types);
    const PartialShape& weights = op.shape(op.input_count() - 1);
    require(weights.size() <= 0 || compatible(weights, op.shape(values)),
            "the weights must be empty or have the shape {}, but have {}", op.shape(values), weights);
    SparseReduction<Accumulate>::set_sparse_outputs(op, unknown_dim);
  }
};

}  // namespace detail

namespace ops {

struct SparseDenseCwiseAdd : detail::SparseWithDense<detail::Accumulate> {
  static constexpr std::string_view name = "SparseDenseCwiseAdd";
  static void gradient(auto& op) { pass_at_entries(op, op.dy(), op.dy()); }
};

struct SparseDenseCwiseMul : detail::SparseWithDense<Mul> {
  static constexpr std::string_view name = "SparseDenseCwiseMul";
  static void gradient(auto& op) {
    pass_at_entries(op, op.dy() * conj(detail::at_entries(op, op.input(3))), op.dy() * conj(op.input(1)));
  }
};

struct SparseDenseCwiseDiv : detail::SparseWithDense<RealDiv> {
  static constexpr std::string_view name = "SparseDenseCwiseDiv";
  static constexpr DTypeSet types = dtypes::inexact;
  static void gradient(auto& op) {
    const auto to_values = op.dy() / conj(detail::at_entries(op, op.input(3)));
    pass_at_entries(op, to_values, -to_values * conj(op.output()));
  }
};

struct SparseTensorDenseAdd {
  static constexpr std::string_view name = "SparseTensorDenseAdd";
  static constexpr std::string_view signature =
      "a_indices: Tindices, a_values: T, a_shape: Tindices, b: T -> output: T";
  static constexpr DTypeSet types = dtypes::numbers;
  static void infer(Inference& op) {
    detail::require_type_among(op, "Tindices", dtypes::indices);
    detail::sparse_input_extent(op);
    op.set_output(detail::merge_shapes(op.shape_from_tensor(2), op.shape(3)));
  }
  static void gradient(auto& op) {
    op.pass(1, op.make("GatherNd", {op.dy(), op.input(0)}));
    op.pass(3, op.dy());
  }
};

struct SparseReduceSum : detail::SparseReduction<detail::Accumulate> {
  static constexpr std::string_view name = "SparseReduceSum";
  static void gradient(auto& op) {
    const auto rank = element_count(op.input(2));
    const auto axes = op.make("FloorMod", {reshape(op.input(3), Dims{-1}), maximum(rank, 1)});
    const auto is_summed = reduce_sum(op.make("OneHot", {axes, rank, 1, 0}), 0) > 0;
    op.pass(1, detail::at_entries(op, reshape(op.dy(), where(is_summed, 1, op.input(2)))));
  }
};

struct SparseReduceMax : detail::SparseReduction<Maximum> {
  static constexpr std::string_view name = "SparseReduceMax";
};

struct SparseReduceSumSparse : detail::WithSparseResult<detail::SparseReduction<detail::Accumulate>> {
  static constexpr std::string_view name = "SparseReduceSumSparse";
};

struct SparseReduceMaxSparse : detail::WithSparseResult<SparseReduceMax> {
  static constexpr std::string_view name = "SparseReduceMaxSparse";
};

struct DenseCountSparseOutput : detail::CountsToSparse {
  static constexpr std::string_view name = "DenseCountSparseOutput";
  static constexpr std::string_view signature =
      "values: T, weights: output_type -> output_indices: int64, output_values: output_type, output_dense_shape: int64";
  static void infer(Inference& op) {
    require(op.shape_of_rank_at_least(0, 1).rank() <= 2, "the values must be a vector or a matrix, but are {}",
            op.shape(0));
    infer_counts(op, 0);
  }
};

struct RaggedCountSparseOutput : detail::CountsToSparse {
  static constexpr std::string_view name = "RaggedCountSparseOutput";
  static constexpr std::string_view signature =
      "splits: int64, values: T, weights: output_type -> output_indices: int64, output_values: output_type, "
      "output_dense_shape: int64";
  static void infer(Inference& op) { infer_counts(op, 1); }
};

struct SparseCountSparseOutput : detail::CountsToSparse {
  static constexpr std::string_view name = "SparseCountSparseOutput";
  static constexpr std::string_view signature =
      "indices: int64, values: T, dense_shape: int64, weights: output_type -> output_indices: int64, output_values: "
      "output_type, output_dense_shape: int64";
  static void infer(Inference& op) {
    require(detail::sparse_input_extent(op)[1] != 0, "the sparse tensor must have an axis");
    infer_counts(op, 1);
  }
};

}  // namespace ops

namespace detail {
using SparseArithmeticOps =
    OpList<ops::SparseDenseCwiseAdd, ops::SparseDenseCwiseMul, ops::SparseDenseCwiseDiv, ops::SparseTensorDenseAdd,
           ops::SparseReduceSum, ops::SparseReduceMax, ops::SparseReduceSumSparse, ops::SparseReduceMaxSparse,
           ops::DenseCountSparseOutput, ops::RaggedCountSparseOutput, ops::SparseCountSparseOutput>;
}  // namespace detail
}  // namespace runnel
