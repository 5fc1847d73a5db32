#pragma once

// Ops that take the last axis of a tensor, sparse or dense, as a set or a sequence. The axes before it number the
// groups.

#include <runnel/ops/sparse.hpp>

namespace runnel {
namespace detail {

/// Checks the sparse tensor in the three inputs from `first` on, and returns its rank.
inline Index grouped_sparse_rank(const Inference& op, int first) {
  const Index rank = sparse_input_extent(op, first)[1];
  require(!is_known(rank) || rank >= 2, "the sparse tensor must have at least 2 axes, but has {}", rank);
  return rank;
}

struct OnSets {
  static constexpr DTypeSet types = dtypes::signed_integers | DTypeSet{DType::uint8, DType::uint16, DType::string};
  static Attributes defaults() { return {{"validate_indices", true}}; }
};

/// The dense operands come before the sparse ones.
template <int dense_operands>
struct SetOperation : OnSets {
  static constexpr int dense = dense_operands;
  static constexpr int second_input = dense == 0 ? 3 : 1;
  static void infer(Inference& op) {
    const auto rank_of = [&](int input, bool is_dense) {
      return is_dense ? Index{op.shape_of_rank_at_least(input, 2).rank()} : grouped_sparse_rank(op, input);
    };
    set_sparse_output(
        op, common_length(rank_of(0, dense > 0), rank_of(second_input, dense > 1), "axes", "in the other set"));
  }
};

}  // namespace detail

namespace ops {

struct DenseToDenseSetOperation : detail::SetOperation<2> {
  static constexpr std::string_view name = "DenseToDenseSetOperation";
  static constexpr std::string_view signature =
      "set1: T, set2: T -> result_indices: int64, result_values: T, result_shape: int64";
};

struct DenseToSparseSetOperation : detail::SetOperation<1> {
  static constexpr std::string_view name = "DenseToSparseSetOperation";
  static constexpr std::string_view signature =
      "set1: T, set2_indices: int64, set2_values: T, set2_shape: int64 -> result_indices: int64, result_values: T, "
      "result_shape: int64";
};

struct SparseToSparseSetOperation : detail::SetOperation<0> {
  static constexpr std::string_view name = "SparseToSparseSetOperation";
  static constexpr std::string_view signature =
      "set1_indices: int64, set1_values: T, set1_shape: int64, set2_indices: int64, set2_values: T, set2_shape: int64 "
      "-> "
      "result_indices: int64, result_values: T, result_shape: int64";
};

struct SetSize : detail::OnSets {
  static constexpr std::string_view name = "SetSize";
  static constexpr std::string_view signature = "set_indices: int64, set_values: T, set_shape: int64 -> size: int32";
  static void infer(Inference& op) { detail::grouped_sparse_rank(op, 0); }
};

/// Levenshtein's distance. With `normalize`, it is divided by the length of the truth.
struct EditDistance {
  static constexpr std::string_view name = "EditDistance";
  static constexpr std::string_view signature =
      "hypothesis_indices: int64, hypothesis_values: T, hypothesis_shape: int64, truth_indices: int64, truth_values: "
      "T, "
      "truth_shape: int64 -> output: float32";
  static Attributes defaults() { return {{"normalize", true}}; }
  static void infer(Inference& op) {
    detail::common_length(detail::grouped_sparse_rank(op, 0), detail::grouped_sparse_rank(op, 3), "axes",
                          "in the truth");
  }
};

}  // namespace ops

namespace detail {
using SetOps = OpList<ops::DenseToDenseSetOperation, ops::DenseToSparseSetOperation, ops::SparseToSparseSetOperation,
                      ops::SetSize, ops::EditDistance>;
}  // namespace detail
}  // namespace runnel
