#pragma once

// Ops that read serialised tf.train.SequenceExample messages. Such a message has a context, which is like an Example,
// and feature lists, which have a feature for each step of a sequence.

#include <runnel/ops/example.hpp>

#include <cstdint>
#include <string>
#include <vector>

namespace runnel {
namespace detail {

/// The outputs of the context come first, as for an Example. Those of the lists are the indices, the values and the
/// shapes of the sparse ones, the dense ones, their lengths, then the values, the outer and the inner splits of the
/// ragged ones.
struct SequenceLayout {
  enum class Version : std::uint8_t { single, batch, ragged };

  ExampleLayout context;
  ExampleLayout lists;
  bool has_lengths;

  SequenceLayout(const NodeView& op, Version version)
      : context(op, version == Version::ragged, "context_", "Tcontext_dense"),
        lists(op, version == Version::ragged, "feature_list_", "feature_list_dense_types"),
        has_lengths(version != Version::single) {
    if (version == Version::single) --context.first_default;  // the example's name follows the defaults
    const bool has_own_counts =
        version == Version::ragged
            ? std::ssize(op.attribute<std::vector<DType>>("feature_list_ragged_split_types")) == lists.ragged
            : op.attribute<Index>("Ncontext_dense") == context.dense;
    require(has_own_counts && op.attribute<Index>("Ncontext_sparse") == context.sparse &&
                op.attribute<Index>("Nfeature_list_sparse") == lists.sparse &&
                op.attribute<Index>("Nfeature_list_dense") == lists.dense &&
                op.output_count() == first_ragged() + 3 * lists.ragged,
            "the attributes disagree about the number of features");
  }

  int first_sparse() const { return context.output_count(); }
  int first_dense() const { return first_sparse() + 3 * lists.sparse; }
  int first_ragged() const { return first_dense() + (has_lengths ? 2 : 1) * lists.dense; }

  /// `batch` is the shape of the serialised examples.
  void infer(Inference& op, const PartialShape& batch) const {
    for (const ExampleLayout* part : {&context, &lists}) {
      for (const PartialShape& shape : part->dense_shapes)
        require(shape.is_complete(), "the shape of a dense feature must be known, but is {}", shape);
    }
    context.infer(op, batch);
    const Index rank = batch.has_rank() ? batch.rank() + 2 : unknown_dim;
    for (int i = first_sparse(); i < first_sparse() + lists.sparse; ++i) {
      op.set_output(i, {unknown_dim, rank});
      op.set_output(i + lists.sparse, {unknown_dim});
      op.set_output(i + 2 * lists.sparse, {rank});
    }
    for (int i = 0; i < lists.dense && batch.has_rank(); ++i) {
      op.set_output(first_dense() + i,
                    join_dims(batch.dims(), insert_dim(lists.dense_shapes[i].dims(), 0, unknown_dim)));
      if (has_lengths) op.set_output(first_dense() + lists.dense + i, batch);
    }
    for (int i = first_ragged(); i < first_ragged() + lists.ragged; ++i) {
      const DType splits = op.output_dtype(i + lists.ragged);
      require(dtypes::indices.contains(splits), "row splits cannot be {}", splits);
      op.set_output(i, {unknown_dim});
      op.set_output(i + lists.ragged, {add_dims(batch.size(), 1)});
      op.set_output(i + 2 * lists.ragged, {unknown_dim});
    }
  }

  static Attributes defaults(Version version) {
    const std::vector<DType> no_types;
    const std::vector<PartialShape> no_shapes;
    Attributes all = {{"Ncontext_sparse", 0},
                      {"Nfeature_list_sparse", 0},
                      {"Nfeature_list_dense", 0},
                      {"Tcontext_dense", no_types},
                      {"context_sparse_types", no_types},
                      {"context_dense_shapes", no_shapes},
                      {"feature_list_sparse_types", no_types},
                      {"feature_list_dense_types", no_types},
                      {"feature_list_dense_shapes", no_shapes}};
    if (version != Version::ragged) {
      all.set("Ncontext_dense", 0);
      return all;
    }
    for (const char* name : {"context_ragged_value_types", "context_ragged_split_types",
                             "feature_list_ragged_value_types", "feature_list_ragged_split_types"}) {
      all.set(name, no_types);
    }
    return all;
  }
};

template <SequenceLayout::Version its_version>
struct ParsesSequences {
  static SequenceLayout layout_of(const NodeView& op) { return {op, its_version}; }
  static Attributes defaults() { return SequenceLayout::defaults(its_version); }
};

}  // namespace detail

namespace ops {

struct ParseSequenceExampleV2 : detail::ParsesSequences<detail::SequenceLayout::Version::ragged> {
  static constexpr std::string_view name = "ParseSequenceExampleV2";
  static constexpr std::string_view signature =
      "serialized: string, debug_name: string, context_sparse_keys: string, context_dense_keys: string, "
      "context_ragged_keys: string, feature_list_sparse_keys: string, feature_list_dense_keys: string, "
      "feature_list_ragged_keys: string, feature_list_dense_missing_assumed_empty: bool, "
      "context_dense_defaults: Tcontext_dense... -> context_sparse_indices: Ncontext_sparse*int64, "
      "context_sparse_values: context_sparse_types..., context_sparse_shapes: Ncontext_sparse*int64, "
      "context_dense_values: Tcontext_dense..., context_ragged_values: context_ragged_value_types..., "
      "context_ragged_row_splits: context_ragged_split_types..., "
      "feature_list_sparse_indices: Nfeature_list_sparse*int64, "
      "feature_list_sparse_values: feature_list_sparse_types..., feature_list_sparse_shapes: "
      "Nfeature_list_sparse*int64, "
      "feature_list_dense_values: feature_list_dense_types..., feature_list_dense_lengths: Nfeature_list_dense*int64, "
      "feature_list_ragged_values: feature_list_ragged_value_types..., "
      "feature_list_ragged_outer_splits: feature_list_ragged_split_types..., "
      "feature_list_ragged_inner_splits: feature_list_ragged_split_types...";
  static void infer(Inference& op) {
    const detail::SequenceLayout layout = layout_of(op);
    require(op.shape(0).rank() <= 1, "the examples must be a scalar or a vector, but their shape is {}", op.shape(0));
    require(compatible(op.shape(1).size(), 0) || compatible(op.shape(1).size(), op.shape(0).size()),
            "examples of shape {} cannot have names of shape {}", op.shape(0), op.shape(1));
    int input = 2;
    for (const int count : {layout.context.sparse, layout.context.dense, layout.context.ragged, layout.lists.sparse,
                            layout.lists.dense, layout.lists.ragged, layout.lists.dense}) {
      require(compatible(op.shape(input).size(), count), "input {} must have {} elements, but its shape is {}", input,
              count, op.shape(input));
      ++input;
    }
    layout.infer(op, op.shape(0));
  }
};

struct ParseSequenceExample : detail::ParsesSequences<detail::SequenceLayout::Version::batch> {
  static constexpr std::string_view name = "ParseSequenceExample";
  static constexpr std::string_view signature =
      "serialized: string, debug_name: string, context_dense_defaults: Tcontext_dense... -> "
      "context_sparse_indices: Ncontext_sparse*int64, context_sparse_values: context_sparse_types..., "
      "context_sparse_shapes: Ncontext_sparse*int64, context_dense_values: Tcontext_dense..., "
      "feature_list_sparse_indices: Nfeature_list_sparse*int64, "
      "feature_list_sparse_values: feature_list_sparse_types..., feature_list_sparse_shapes: "
      "Nfeature_list_sparse*int64, "
      "feature_list_dense_values: feature_list_dense_types..., feature_list_dense_lengths: Nfeature_list_dense*int64";
  static void infer(Inference& op) {
    const detail::SequenceLayout layout = layout_of(op);
    const auto keys = [&](std::string_view attribute) {
      return std::ssize(op.attribute<std::vector<std::string>>(attribute));
    };
    require(keys("context_sparse_keys") == layout.context.sparse &&
                keys("context_dense_keys") == layout.context.dense &&
                keys("feature_list_sparse_keys") == layout.lists.sparse &&
                keys("feature_list_dense_keys") == layout.lists.dense,
            "there must be one key for each feature");
    detail::check_example_names(op.shape(1, 1), op.shape(0, 1));
    layout.infer(op, op.shape(0, 1));
  }
};

struct ParseSingleSequenceExample : detail::ParsesSequences<detail::SequenceLayout::Version::single> {
  static constexpr std::string_view name = "ParseSingleSequenceExample";
  static constexpr std::string_view signature =
      "serialized: string, feature_list_dense_missing_assumed_empty: string, context_sparse_keys: "
      "Ncontext_sparse*string, "
      "context_dense_keys: Ncontext_dense*string, feature_list_sparse_keys: Nfeature_list_sparse*string, "
      "feature_list_dense_keys: Nfeature_list_dense*string, context_dense_defaults: Tcontext_dense..., "
      "debug_name: string -> context_sparse_indices: Ncontext_sparse*int64, "
      "context_sparse_values: context_sparse_types..., context_sparse_shapes: Ncontext_sparse*int64, "
      "context_dense_values: Tcontext_dense..., feature_list_sparse_indices: Nfeature_list_sparse*int64, "
      "feature_list_sparse_values: feature_list_sparse_types..., feature_list_sparse_shapes: "
      "Nfeature_list_sparse*int64, "
      "feature_list_dense_values: feature_list_dense_types...";
  static void infer(Inference& op) {
    const detail::SequenceLayout layout = layout_of(op);
    op.shape(1, 1);
    op.shape(op.input_count() - 1, 0);
    for (int key = 2; key < layout.context.first_default; ++key) op.shape(key, 0);
    layout.infer(op, op.shape(0, 0));
  }
};

}  // namespace ops

namespace detail {
using SequenceExampleOps =
    OpList<ops::ParseSequenceExample, ops::ParseSequenceExampleV2, ops::ParseSingleSequenceExample>;
}  // namespace detail
}  // namespace runnel
