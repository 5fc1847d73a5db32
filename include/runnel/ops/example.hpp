#pragma once

// Ops that read features from serialised tf.train.Example messages.

#include <runnel/detail/ops/dimensions.hpp>
#include <runnel/ops/op.hpp>

#include <algorithm>
#include <string>
#include <vector>

namespace runnel {
namespace detail {

/// The features that a node asks for. Its last inputs are the defaults of the dense ones. Its outputs are the indices,
/// the values and the shapes of the sparse ones, the dense ones, then the values and the splits of the ragged ones.
struct ExampleLayout {
  static constexpr DTypeSet value_types = {DType::float32, DType::int64, DType::string};

  /// If the first dimension of a shape is unknown, that feature is padded to the longest in the batch.
  std::vector<PartialShape> dense_shapes;
  int sparse;
  int dense;
  int ragged;
  int first_default;

  ExampleLayout(const NodeView& op, bool has_ragged) : ExampleLayout(op, has_ragged, "", "Tdense") {
    require(op.output_count() == output_count(), "the attributes disagree about the number of features");
  }
  /// For one part of a node's features, whose attributes start with `prefix`.
  ExampleLayout(const NodeView& op, bool has_ragged, const std::string& prefix, std::string_view dense_types)
      : dense_shapes(op.attribute<std::vector<PartialShape>>(prefix + "dense_shapes")),
        sparse(count(op, prefix + "sparse_types")),
        dense(count(op, dense_types)),
        ragged(has_ragged ? count(op, prefix + "ragged_value_types") : 0),
        first_default(op.input_count() - dense) {
    require(std::ssize(dense_shapes) == dense, "the attributes disagree about the number of features");
  }

  int output_count() const { return 3 * sparse + dense + 2 * ragged; }

  static bool is_padded(const PartialShape& shape) { return shape.rank() > 0 && !is_known(shape[0]); }

  /// `batch` is the shape of the serialised examples.
  void infer(Inference& op, const PartialShape& batch) const {
    const Index rank = batch.has_rank() ? batch.rank() + 1 : unknown_dim;
    for (int i = 0; i < sparse; ++i) {
      op.set_output(i, {unknown_dim, rank});
      op.set_output(sparse + i, {unknown_dim});
      op.set_output(2 * sparse + i, {rank});
    }
    for (int i = 0; i < dense; ++i) {
      check_dense(dense_shapes[i], op.shape(first_default + i));
      if (batch.has_rank()) op.set_output(3 * sparse + i, join_dims(batch.dims(), plain(dense_shapes[i]).dims()));
    }
    for (int i = 3 * sparse + dense; i < output_count() - ragged; ++i) {
      const DType splits = op.output_dtype(i + ragged);
      require(dtypes::indices.contains(splits), "row splits cannot be {}", splits);
      op.set_output(i, {unknown_dim});
      op.set_output(i + ragged, {add_dims(batch.size(), 1)});
    }
  }

 private:
  static int count(const NodeView& op, std::string_view attribute) {
    const auto types = op.attribute<std::vector<DType>>(attribute);
    for (const DType type : types) require(value_types.contains(type), "a feature cannot be {}", type);
    return static_cast<int>(types.size());
  }

  static void check_dense(const PartialShape& shape, const PartialShape& fallback) {
    require(shape.has_rank() && std::ranges::count_if(shape.dims(), is_known) == shape.rank() - int{is_padded(shape)},
            "only the first dimension of a dense feature may be unknown, but its shape is {}", shape);
    if (is_padded(shape)) {
      require(compatible(fallback.size(), 1), "the padding must be one element, but its shape is {}", fallback);
    } else {
      require(compatible(fallback.size(), 0) || compatible(fallback, shape),
              "a feature of shape {} cannot have a default of shape {}", shape, fallback);
    }
  }
};

inline void check_example_names(const PartialShape& names, const PartialShape& batch) {
  require(names.rank() <= 1 && (compatible(names.size(), 0) || compatible(names, batch)),
          "examples of shape {} cannot have names of shape {}", batch, names);
}

}  // namespace detail

namespace ops {

struct ParseExample {
  static constexpr std::string_view name = "ParseExample";
  static constexpr std::string_view signature =
      "serialized: string, names: string, sparse_keys: Nsparse*string, dense_keys: Ndense*string, "
      "dense_defaults: Tdense... -> sparse_indices: Nsparse*int64, sparse_values: sparse_types..., "
      "sparse_shapes: Nsparse*int64, dense_values: Tdense...";
  static void infer(Inference& op) {
    const detail::ExampleLayout layout(op, false);
    require(op.attribute<Index>("Ndense") == layout.dense, "Ndense must be the length of Tdense");
    detail::check_example_names(op.shape(1, 1), op.shape(0, 1));
    for (int key = 2; key < layout.first_default; ++key) op.shape(key, 0);
    layout.infer(op, op.shape(0, 1));
  }
};

struct ParseExampleV2 {
  static constexpr std::string_view name = "ParseExampleV2";
  static constexpr std::string_view signature =
      "serialized: string, names: string, sparse_keys: string, dense_keys: string, ragged_keys: string, "
      "dense_defaults: Tdense... -> sparse_indices: num_sparse*int64, sparse_values: sparse_types..., "
      "sparse_shapes: num_sparse*int64, dense_values: Tdense..., ragged_values: ragged_value_types..., "
      "ragged_row_splits: ragged_split_types...";
  static void infer(Inference& op) {
    const detail::ExampleLayout layout(op, true);
    require(op.attribute<Index>("num_sparse") == layout.sparse, "num_sparse must be the length of sparse_types");
    require(op.shape(0).rank() <= 1, "the examples must be a scalar or a vector, but their shape is {}", op.shape(0));
    detail::check_example_names(op.shape(1), op.shape(0));
    int keys = 2;
    for (const int count : {layout.sparse, layout.dense, layout.ragged}) {
      require(compatible(op.shape(keys).size(), count), "input {} must be {} keys, but its shape is {}", keys, count,
              op.shape(keys));
      ++keys;
    }
    layout.infer(op, op.shape(0));
  }
};

struct ParseSingleExample {
  static constexpr std::string_view name = "ParseSingleExample";
  static constexpr std::string_view signature =
      "serialized: string, dense_defaults: Tdense... -> sparse_indices: num_sparse*int64, "
      "sparse_values: sparse_types..., sparse_shapes: num_sparse*int64, dense_values: Tdense...";
  static void infer(Inference& op) {
    const detail::ExampleLayout layout(op, false);
    require(std::ssize(op.attribute<std::vector<std::string>>("sparse_keys")) == layout.sparse &&
                std::ssize(op.attribute<std::vector<std::string>>("dense_keys")) == layout.dense,
            "there must be one key for each feature");
    layout.infer(op, op.shape(0, 0));
  }
};

}  // namespace ops

namespace detail {
using ExampleOps = OpList<ops::ParseExample, ops::ParseExampleV2, ops::ParseSingleExample>;
}  // namespace detail
}  // namespace runnel
