#pragma once

// Ops that join, split and add sparse tensors, and that work along their rows.

#include <runnel/ops/sparse.hpp>

namespace runnel {
namespace ops {

struct SparseConcat {
  static constexpr std::string_view name = "SparseConcat";
  static constexpr std::string_view signature =
      "indices: N*int64, values: N*T, shapes: N*int64 -> output_indices: int64, output_values: T, output_shape: int64";
  static void infer(Inference& op) {
    const int count = op.input_count() / 3;
    require(count > 0, "it needs at least one tensor");
    Index rank = unknown_dim;
    for (int i = 0; i < count; ++i)
      rank = detail::common_length(detail::sparse_input_extent(op, i, count)[1], rank, "axes", "in the tensors before");
    detail::set_sparse_output(op, rank);
  }
};

/// If the parts cannot be equally long, the first ones are longer.
struct SparseSplit {
  static constexpr std::string_view name = "SparseSplit";
  static constexpr std::string_view signature =
      "split_dim: int64, indices: int64, values: T, shape: int64 -> output_indices: num_split*int64, "
      "output_values: num_split*T, output_shape: num_split*int64";
  static void infer(Inference& op) {
    op.shape(0, 0);
    const int count = op.output_count() / 3;
    for (int i = 0; i < count; ++i) detail::set_sparse_output(op, detail::sparse_input_extent(op, 1)[1], i, count);
  }
};

/// A sum of two entries is left out if its magnitude is below `thresh`. The entries of both tensors must be in order.
struct SparseAdd {
  static constexpr std::string_view name = "SparseAdd";
  static constexpr std::string_view signature =
      "a_indices: int64, a_values: T, a_shape: int64, b_indices: int64, b_values: T, b_shape: int64, thresh: Treal -> "
      "sum_indices: int64, sum_values: T, sum_shape: int64";
  static constexpr DTypeSet types = (dtypes::signed_integers | dtypes::inexact) - dtypes::halves;
  static void infer(Inference& op) {
    detail::require_type_among(op, "Treal", types - dtypes::complexes);
    op.shape(6, 0);
    detail::set_sparse_output(
        op, detail::common_length(detail::sparse_input_extent(op)[1], detail::sparse_input_extent(op, 3)[1], "axes",
                                  "in the other tensor"));
  }
};

/// Along the last axis, in which only the entries take part.
struct SparseSoftmax {
  static constexpr std::string_view name = "SparseSoftmax";
  static constexpr std::string_view signature = "sp_indices: int64, sp_values: T, sp_shape: int64 -> output: T";
  static constexpr DTypeSet types = dtypes::floats;
  static void infer(Inference& op) {
    const Dims extent = detail::sparse_input_extent(op);
    require(!is_known(extent[1]) || extent[1] >= 2, "the sparse tensor must have at least 2 axes, but has {}",
            extent[1]);
    op.set_output({extent[0]});
  }
};

struct SparseBincount {
  static constexpr std::string_view name = "SparseBincount";
  static constexpr std::string_view signature =
      "indices: int64, values: Tidx, dense_shape: int64, size: Tidx, weights: T -> output: T";
  static constexpr DTypeSet types = dtypes::indices | DTypeSet{DType::float32, DType::float64};
  static Attributes defaults() { return {{"binary_output", false}}; }
  static void infer(Inference& op) {
    detail::require_type_among(op, "Tidx", dtypes::indices);
    const Dims extent = detail::sparse_input_extent(op);
    require(extent[1] != 0 && extent[1] <= 2, "the sparse tensor must be a vector or a matrix, but has {} axes",
            extent[1]);
    if (op.shape(4).size() > 0) detail::common_length(op.shape(4).size(), extent[0], "weights", "values");
    op.shape(3, 0);
    const Index size = detail::size_input(op, 3, "the size");
    if (is_known(extent[1])) op.set_output(extent[1] == 1 ? Dims{size} : Dims{unknown_dim, size});
  }
};

}  // namespace ops

namespace detail {
using SparseJoinOps =
    OpList<ops::SparseConcat, ops::SparseSplit, ops::SparseAdd, ops::SparseSoftmax, ops::SparseBincount>;
}  // namespace detail
}  // namespace runnel
