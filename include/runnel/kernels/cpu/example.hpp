#pragma once

#include <runnel/detail/kernels/example_columns.hpp>
#include <runnel/detail/ops/operand_tools.hpp>
#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/example.hpp>

#include <string>
#include <vector>

namespace runnel {
namespace detail {

inline Tensor sparse_feature_indices(const ExampleColumn& column, const Shape& batch) {
  Tensor indices(DType::int64, {column.values.size(), batch.rank() + 1});
  auto next = indices.mutable_values<Index>().begin();
  for (Index row = 0; row < column.rows(); ++row) {
    for (Index i = 0; i < column.length(row); ++i) {
      if (batch.rank() == 1) *next++ = row;
      *next++ = i;
    }
  }
  return indices;
}

/// Computes all the outputs of a parsing op. The keys are those of the sparse features, then the dense ones, then the
/// ragged ones.
template <class Lazy = void>
std::vector<Tensor> parse_examples(const Evaluation& op, const ExampleLayout& layout,
                                   const std::vector<std::string>& keys) {
  const Shape& batch = op.input(0).shape();

  internals(op).budget().check_array(multiply_dims(batch.size(), std::ssize(keys)), sizeof(ExampleFeature));
  const ExampleFeatures found =
      find_example_features<std::string>(op.input(0).values<std::string>(), keys, op.stop_check());
  auto key = keys.begin();
  const auto next_column = [&](int output) {
    op.stop_check().now();
    const std::string& name = *key++;
    ExampleColumn column(name, found.at(name), op.output_dtype(output),
                         [&](Index count) { return uninitialized_result(op, DType::float32, {count}); });
    internals(op).budget().count(column.values);
    return column;
  };
  std::vector<Tensor> outputs(op.output_count());
  for (int i = 0; i < layout.sparse; ++i) {
    const ExampleColumn column = next_column(layout.sparse + i);
    outputs[i] = sparse_feature_indices(column, batch);
    outputs[layout.sparse + i] = column.values;
    outputs[2 * layout.sparse + i] = index_vector(DType::int64, join_dims(batch.dims(), {column.longest}));
  }
  int output = 3 * layout.sparse;
  for (int i = 0; i < layout.dense; ++i, ++output) {
    const Dims& dims = layout.dense_shapes[i].dims();
    const Tensor& fallback = op.input(layout.first_default + i);
    outputs[output] =
        ExampleLayout::is_padded(dims)
            ? padded_feature(next_column(output), batch, erase_dim(dims, 0), fallback, internals(op).budget())
            : fixed_feature(next_column(output), batch, dims, fallback, internals(op).budget());
  }
  for (int i = 0; i < layout.ragged; ++i, ++output) {
    const ExampleColumn column = next_column(output);
    outputs[output] = column.values;
    outputs[output + layout.ragged] = index_vector(op.output_dtype(output + layout.ragged), column.splits);
  }
  return outputs;
}

/// All the strings of the inputs from `first` up to, and without, `last`.
inline std::vector<std::string> strings_of_inputs(const Evaluation& op, int first, int last) {
  std::vector<std::string> all;
  for (int input = first; input < last; ++input) {
    for (const std::string& text : op.input(input).values<std::string>()) all.push_back(text);
  }
  return all;
}

/// Parses for the ops whose keys are the inputs between the names and the defaults.
template <class Lazy = void>
std::vector<Tensor> parse_examples(const Evaluation& op, const ExampleLayout& layout) {
  return parse_examples(op, layout, strings_of_inputs(op, 2, layout.first_default));
}

}  // namespace detail

template <>
struct Kernel<ops::ParseExample, Cpu> {
  template <class Lazy = void>
  static std::vector<Tensor> compute(const Evaluation& op) {
    return detail::parse_examples(op, detail::ExampleLayout(op, false));
  }
};

template <>
struct Kernel<ops::ParseExampleV2, Cpu> {
  template <class Lazy = void>
  static std::vector<Tensor> compute(const Evaluation& op) {
    return detail::parse_examples(op, detail::ExampleLayout(op, true));
  }
};

template <>
struct Kernel<ops::ParseSingleExample, Cpu> {
  template <class Lazy = void>
  static std::vector<Tensor> compute(const Evaluation& op) {
    auto keys = op.attribute<std::vector<std::string>>("sparse_keys");
    for (const std::string& key : op.attribute<std::vector<std::string>>("dense_keys")) keys.push_back(key);
    return detail::parse_examples(op, detail::ExampleLayout(op, false), keys);
  }
};

}  // namespace runnel
