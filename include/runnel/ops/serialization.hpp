#pragma once

// Ops that put a whole tensor, dense, sparse or ragged, into a string or a variant, and take it out again. That is how
// tf.map_fn and tf.TensorArray hold sparse and ragged tensors.

#include <runnel/ops/sparse.hpp>

namespace runnel {
namespace detail {

inline constexpr DTypeSet container_dtypes = {DType::string, DType::variant};

/// A sparse tensor becomes three elements: its indices, its values and its shape.
struct SerializesSparse : TakesVariantArrays {
  static constexpr std::string_view signature =
      "sparse_indices: int64, sparse_values: T, sparse_shape: int64 -> serialized_sparse: out_type";
  static constexpr DTypeSet types = dtypes::all | DTypeSet{DType::variant};
  static Attributes defaults() { return {{"out_type", DType::string}}; }

 protected:
  /// Returns the rank of the sparse tensor.
  static Index check(const Inference& op) {
    require_type_among(op, "out_type", container_dtypes);
    if (op.dtype(1) == DType::variant) fail(Code::unimplemented, "a sparse tensor of variants is not implemented");
    return sparse_input_extent(op)[1];
  }
};

}  // namespace detail

namespace ops {

struct SerializeTensor {
  static constexpr std::string_view name = "SerializeTensor";
  static constexpr std::string_view signature = "tensor: T -> serialized: string";
  static void infer(Inference& op) { op.set_output({}); }
};

struct ParseTensor {
  static constexpr std::string_view name = "ParseTensor";
  static constexpr std::string_view signature = "serialized: string -> output: out_type";
  static void infer(Inference& op) { op.shape(0, 0); }
};

struct SerializeSparse : detail::SerializesSparse {
  static constexpr std::string_view name = "SerializeSparse";
  static void infer(Inference& op) {
    check(op);
    op.set_output({3});
  }
};

/// Serialises each row by itself.
struct SerializeManySparse : detail::SerializesSparse {
  static constexpr std::string_view name = "SerializeManySparse";
  static void infer(Inference& op) {
    const Index rank = check(op);
    require(!is_known(rank) || rank >= 2, "the sparse tensor must have at least 2 axes, but has {}", rank);
    op.set_output({unknown_dim, 3});
  }
};

/// Stacks the sparse tensors along the first axes of the input. Each other axis is as long as the longest of theirs.
struct DeserializeSparse : detail::TakesVariantArrays {
  static constexpr std::string_view name = "DeserializeSparse";
  static constexpr std::string_view signature =
      "serialized_sparse: Tserialized -> sparse_indices: int64, sparse_values: dtype, sparse_shape: int64";
  static constexpr DTypeSet types = detail::SerializesSparse::types;
  static void infer(Inference& op) {
    require(detail::container_dtypes.contains(op.dtype(0)), "the input cannot be {}", op.dtype(0));
    detail::require_type_among(op, "dtype", dtypes::all);
    const PartialShape& shape = op.shape_of_rank_at_least(0, 1);
    require(!shape.has_rank() || compatible(shape.dims().back(), 3),
            "the last axis must have 3 elements, but the shape is {}", shape);
    detail::set_sparse_output(op, unknown_dim);
  }
};

struct DeserializeManySparse : DeserializeSparse {
  static constexpr std::string_view name = "DeserializeManySparse";
  static constexpr std::string_view signature =
      "serialized_sparse: string -> sparse_indices: int64, sparse_values: dtype, sparse_shape: int64";
};

/// With `batched_input`, it gives a variant for each row. With no row splits, the values are a dense tensor.
struct RaggedTensorToVariant : detail::TakesVariantArrays {
  static constexpr std::string_view name = "RaggedTensorToVariant";
  static constexpr std::string_view signature =
      "rt_nested_splits: RAGGED_RANK*Tsplits, rt_dense_values: Tvalues -> encoded_ragged: variant";
  static Attributes defaults() { return {{"Tsplits", DType::int64}}; }
  static void infer(Inference& op) {
    detail::require_type_among(op, "Tsplits", dtypes::indices);
    const int ragged_axes = op.input_count() - 1;
    const bool is_batched = op.attribute<bool>("batched_input");
    for (int input = 0; input < ragged_axes; ++input)
      require(op.shape(input, 1)[0] != 0, "the row splits cannot be empty");
    if (ragged_axes > 0 || is_batched) op.shape_of_rank_at_least(ragged_axes, 1);
    const Index length = op.shape(0).rank() > 0 ? op.shape(0)[0] : unknown_dim;
    const Index rows = ragged_axes == 0 ? length : (is_known(length) ? length - 1 : unknown_dim);
    op.set_output(is_batched ? Dims{rows} : Dims{});
  }
};

/// Stacks the ragged tensors of an array of variants. Each axis of that array adds a ragged axis, unless the result is
/// to be dense.
struct RaggedTensorFromVariant : detail::TakesVariantArrays {
  static constexpr std::string_view name = "RaggedTensorFromVariant";
  static constexpr std::string_view signature =
      "encoded_ragged: variant -> output_nested_splits: output_ragged_rank*Tsplits, output_dense_values: Tvalues";
  static Attributes defaults() { return {{"Tsplits", DType::int64}}; }
  static void infer(Inference& op) {
    detail::require_type_among(op, "Tsplits", dtypes::indices);
    for (int output = 0; output < op.output_count() - 1; ++output) op.set_output(output, {unknown_dim});
  }
};

}  // namespace ops

namespace detail {
using SerializationOps = OpList<ops::SerializeTensor, ops::ParseTensor, ops::SerializeSparse, ops::SerializeManySparse,
                                ops::DeserializeSparse, ops::DeserializeManySparse, ops::RaggedTensorToVariant,
                                ops::RaggedTensorFromVariant>;
}  // namespace detail
}  // namespace runnel
