#pragma once

#include <runnel/kernels/cpu/example.hpp>
#include <runnel/ops/sequence_example.hpp>

#include <algorithm>
#include <map>
#include <string>
#include <vector>

namespace runnel {
namespace detail {

/// One feature list in all the examples of a batch.
struct FeatureSteps {
  std::string key;
  DType dtype = DType::invalid;
  bool is_required = false;
  std::vector<ExampleFeature> steps{};
  Dims splits{0};  // which divide the steps among the examples
  Index longest = 0;

  Index rows() const { return std::ssize(splits) - 1; }
  Index length(Index row) const { return splits[row + 1] - splits[row]; }

  /// Adds the next example, which has these lists.
  void add(const std::map<std::string_view, std::string_view>& lists) {
    const auto found = lists.find(key);
    if (found == lists.end() && is_required)
      fail(Code::invalid_argument, "example {} lacks the feature list {}, and allow_missing is not set", rows(),
           quote(key));
    if (found != lists.end()) append_feature_steps(found->second, rows(), steps);
    for (Index step = splits.back(); step < std::ssize(steps); ++step) {
      if (steps[step].dtype == dtype || steps[step].dtype == DType::invalid) continue;
      fail(Code::invalid_argument, "the feature list {} of example {} must be {}, but is {}", quote(key), rows(), dtype,
           steps[step].dtype);
    }
    longest = std::max(longest, std::ssize(steps) - splits.back());
    splits.push_back(std::ssize(steps));
  }
};

/// `column` has a row for each step.
inline Tensor sparse_step_indices(const Evaluation& op, const FeatureSteps& list, const ExampleColumn& column) {
  const int batch_rank = op.input(0).shape().rank();
  Tensor indices = uninitialized_result(op, DType::int64, {column.values.size(), batch_rank + 2});
  auto next = indices.mutable_values<Index>().begin();
  for (Index row = 0; row < list.rows(); ++row) {
    for (Index step = 0; step < list.length(row); ++step) {
      for (Index i = 0; i < column.length(list.splits[row] + step); ++i) {
        if (batch_rank == 1) *next++ = row;
        *next++ = step;
        *next++ = i;
      }
    }
  }
  return indices;
}

/// Sequences that are shorter than the longest end in zeros or empty strings.
inline Tensor padded_steps(const Evaluation& op, const FeatureSteps& list, const ExampleColumn& column,
                           const Shape& item) {
  for (Index row = 0; row < list.rows(); ++row) {
    for (Index step = 0; step < list.length(row); ++step) {
      const Index count = column.length(list.splits[row] + step);
      if (count == item.size()) continue;
      fail(Code::invalid_argument, "step {} of the feature list {} of example {} has {} values, but its shape is {}",
           step, quote(list.key), row, count, item);
    }
  }
  Tensor padded = internals(op).budget().zeros(
      list.dtype, join_dims(op.input(0).shape().dims(), insert_dim(item.dims(), 0, list.longest)));
  for (Index row = 0; row < list.rows(); ++row) {
    copy_example_values(column.values, list.splits[row] * item.size(), list.length(row) * item.size(), padded,
                        row * list.longest * item.size());
  }
  return padded;
}

/// Writes the outputs of the list at this position among the sparse, the dense and the ragged ones.
inline void store_feature_list(const Evaluation& op, const SequenceLayout& layout, const FeatureSteps& list,
                               int position, std::vector<Tensor>& outputs) {
  const ExampleLayout& lists = layout.lists;
  const Shape& batch = op.input(0).shape();
  const ExampleColumn column(list.key, list.steps, list.dtype);
  internals(op).budget().count(column.values);
  if (position < lists.sparse) {
    const int output = layout.first_sparse() + position;
    outputs[output] = sparse_step_indices(op, list, column);
    outputs[output + lists.sparse] = column.values;
    outputs[output + 2 * lists.sparse] =
        index_vector(DType::int64, join_dims(batch.dims(), {list.longest, column.longest}));
  } else if (const int dense = position - lists.sparse; dense < lists.dense) {
    outputs[layout.first_dense() + dense] = padded_steps(op, list, column, lists.dense_shapes[dense].dims());
    Dims lengths(list.rows());
    for (Index row = 0; row < list.rows(); ++row) lengths[row] = list.length(row);
    if (layout.has_lengths)
      outputs[layout.first_dense() + lists.dense + dense] = index_tensor(DType::int64, batch, lengths);
  } else {
    const int output = layout.first_ragged() + dense - lists.dense;
    const DType splits = op.output_dtype(output + lists.ragged);
    outputs[output] = column.values;
    outputs[output + lists.ragged] = index_vector(splits, list.splits);
    outputs[output + 2 * lists.ragged] = index_vector(splits, column.splits);
  }
}

/// Computes all the outputs of a parsing op. The keys are in the order of the outputs. `may_lack` says whether an
/// example may lack the dense list of this number and key.
template <class Lazy = void>
std::vector<Tensor> parse_sequence_examples(const Evaluation& op, const SequenceLayout& layout,
                                            const std::vector<std::string>& keys,
                                            FunctionRef<bool(int, const std::string&)> may_lack) {
  auto key = keys.begin() + layout.context.sparse + layout.context.dense + layout.context.ragged;
  std::vector<Tensor> outputs = parse_examples(op, layout.context, {keys.begin(), key});
  std::vector<FeatureSteps> lists;
  for (int i = 0; i < layout.lists.sparse; ++i)
    lists.push_back({*key++, op.output_dtype(layout.first_sparse() + layout.lists.sparse + i)});
  for (int i = 0; i < layout.lists.dense; ++i, ++key)
    lists.push_back({*key, op.output_dtype(layout.first_dense() + i), !may_lack(i, *key)});
  for (int i = 0; i < layout.lists.ragged; ++i) lists.push_back({*key++, op.output_dtype(layout.first_ragged() + i)});

  Reservation held(internals(op).budget());
  StopCheck stop = op.stop_check();
  for (Index row = 0; const std::string& example : op.input(0).values<std::string>()) {
    const auto found = read_feature_lists(example, row);
    for (FeatureSteps& list : lists) {
      list.add(found);
      held.add((list.length(row) + 1) * (sizeof(ExampleFeature) + sizeof(Index)));
      stop.after(list.length(row) + 1);
    }
    stop.after(std::ssize(example));
    ++row;
  }
  for (int position = 0; position < std::ssize(lists); ++position) {
    stop.now();
    store_feature_list(op, layout, lists[position], position, outputs);
  }
  return outputs;
}

}  // namespace detail

template <>
struct Kernel<ops::ParseSequenceExampleV2, Cpu> {
  template <class Lazy = void>
  static std::vector<Tensor> compute(const Evaluation& op) {
    constexpr int flags = 8;
    return detail::parse_sequence_examples(
        op, ops::ParseSequenceExampleV2::layout_of(op), detail::strings_of_inputs(op, 2, flags),
        [&](int list, const std::string& /*key*/) { return op.input(flags).values<bool>()[list]; });
  }
};

template <>
struct Kernel<ops::ParseSequenceExample, Cpu> {
  template <class Lazy = void>
  static std::vector<Tensor> compute(const Evaluation& op) {
    std::vector<std::string> keys;
    for (const char* name :
         {"context_sparse_keys", "context_dense_keys", "feature_list_sparse_keys", "feature_list_dense_keys"}) {
      for (const std::string& key : op.attribute<std::vector<std::string>>(name)) keys.push_back(key);
    }
    const auto optional = op.attribute<std::vector<std::string>>("feature_list_dense_missing_assumed_empty");
    return detail::parse_sequence_examples(
        op, ops::ParseSequenceExample::layout_of(op), keys,
        [&](int /*list*/, const std::string& key) { return std::ranges::count(optional, key) > 0; });
  }
};

template <>
struct Kernel<ops::ParseSingleSequenceExample, Cpu> {
  template <class Lazy = void>
  static std::vector<Tensor> compute(const Evaluation& op) {
    const detail::SequenceLayout layout = ops::ParseSingleSequenceExample::layout_of(op);
    return detail::parse_sequence_examples(op, layout, detail::strings_of_inputs(op, 2, layout.context.first_default),
                                           [&](int /*list*/, const std::string& key) {
                                             return std::ranges::count(op.input(1).values<std::string>(), key) > 0;
                                           });
  }
};

}  // namespace runnel
