#pragma once

// Ragged tensors in variants.

#include <runnel/detail/kernels/joined_rows.hpp>
#include <runnel/kernels/cpu/ragged.hpp>
#include <runnel/ops/serialization.hpp>

#include <algorithm>
#include <iterator>
#include <memory>
#include <span>
#include <utility>
#include <vector>

namespace runnel {
namespace detail {

/// What the variant of a ragged tensor refers to. It never changes.
struct RaggedObject final : Object {
  static constexpr std::string_view kind = "a ragged tensor";

  RaggedObject(NestedSplits its_splits, Tensor its_values, const MemoryBudget& its_budget)
      : Object(kind),
        splits(std::move(its_splits)),
        values(std::move(its_values)),
        claim(its_budget.reserve(2 * sizeof(RaggedObject))) {
    for (const Dims& axis : splits) claim.add(sizeof(Dims) + axis.size() * sizeof(Index));
    its_budget.count(values);
  }

  Index rows() const { return splits.empty() ? values.shape()[0] : std::ssize(splits[0]) - 1; }

  NestedSplits splits;
  Tensor values;
  Reservation claim;
};

/// A copy of the rows of a tensor from `first` on, as many as fill this shape.
inline Tensor copy_of_rows(const Tensor& tensor, Index first, const Shape& shape, const MemoryBudget& budget) {
  Tensor rows = budget.uninitialized(tensor.dtype(), shape);
  const Index offset = first * tensor.shape().size(1, tensor.shape().rank());
  copy_elements(tensor.dtype(), static_cast<const std::byte*>(tensor.data()) + offset * size_of(tensor.dtype()),
                rows.mutable_data(), rows.size());
  return rows;
}

inline Handle ragged_row(const NestedSplits& nested, const Tensor& values, Index row, const MemoryBudget& budget) {
  const Dims& dims = values.shape().dims();
  if (nested.empty())
    return std::make_shared<RaggedObject>(nested, copy_of_rows(values, row, erase_dim(dims, 0), budget), budget);
  Index first = nested[0][row];
  Index last = nested[0][row + 1];
  NestedSplits inner;
  for (std::size_t axis = 1; axis < nested.size(); ++axis) {
    Dims& splits = inner.emplace_back(slice_dims(nested[axis], first, last + 1));
    first = splits.front();
    last = splits.back();
    for (Index& split : splits) split -= first;
  }
  return std::make_shared<RaggedObject>(std::move(inner),
                                        copy_of_rows(values, first, with_dim(dims, 0, last - first), budget), budget);
}

/// The ragged tensors of input 0, each of which must have so many ragged axes.
inline std::vector<const RaggedObject*> ragged_inputs(const Evaluation& op, Index ragged_axes) {
  const DType dtype = op.output_dtype(op.output_count() - 1);
  std::vector<const RaggedObject*> all;
  for (const Handle& handle : std::span(static_cast<const Handle*>(op.input(0).data()), op.input(0).size())) {
    const RaggedObject& ragged = object_as<RaggedObject>(handle);
    require(std::ssize(ragged.splits) == ragged_axes && same_storage(ragged.values.dtype(), dtype),
            "variant {} must hold {} with {} ragged axes, but holds {} with {}", all.size(), dtype, ragged_axes,
            ragged.values.dtype(), ragged.splits.size());
    all.push_back(&ragged);
  }
  return all;
}

inline Tensor stack_dense_parts(const Evaluation& op, const std::vector<const RaggedObject*>& parts) {
  const Shape item = parts.empty() ? Shape() : parts[0]->values.shape();
  std::vector<Tensor> values;
  for (const RaggedObject* part : parts) {
    require(part->values.shape() == item, "cannot stack {} and {} into a dense tensor", item, part->values.shape());
    values.push_back(part->values);
  }
  return joined_rows(op, values, op.output_dtype(), insert_dim(item.dims(), 0, std::ssize(parts)));
}

/// The values of a part that has none may have any shape.
inline Tensor join_ragged_values(const Evaluation& op, const std::vector<const RaggedObject*>& parts) {
  Dims dims = {0};
  std::vector<Tensor> values;
  for (const RaggedObject* part : parts) {
    const Shape& shape = values.emplace_back(part->values).shape();
    require(shape.rank() > 0, "a scalar cannot be a row of a ragged tensor");
    if (dims[0] == 0 && (shape[0] > 0 || values.size() == 1)) dims = with_dim(shape.dims(), 0, 0);
    require(shape[0] == 0 || with_dim(shape.dims(), 0, dims[0]) == dims, "cannot join values of shapes {} and {}", dims,
            shape);
    dims[0] = add_dims(dims[0], shape[0]);
  }
  return joined_rows(op, values, op.output_dtype(op.output_count() - 1), dims);
}

/// The row splits of an array of ragged tensors, taken as one.
inline NestedSplits stacked_splits(const Evaluation& op, const std::vector<const RaggedObject*>& parts,
                                   Index ragged_axes) {
  const Shape& array = op.input(0).shape();
  NestedSplits nested;
  Reservation held(internals(op).budget());
  for (int axis = 1; axis < array.rank(); ++axis) {
    held.add(checked_bytes(array.size(0, axis), sizeof(Index)));
    Dims& even = nested.emplace_back(array.size(0, axis) + 1);
    for (Index row = 0; row < std::ssize(even); ++row) even[row] = row * array[axis];
  }
  const std::size_t own = nested.size();
  nested.resize(own + 1 + ragged_axes, Dims{0});
  for (const RaggedObject* part : parts) {
    nested[own].push_back(add_dims(nested[own].back(), part->rows()));
    for (Index axis = 0; axis < ragged_axes; ++axis) {
      Dims& splits = nested[own + 1 + axis];
      const Dims& more = part->splits[axis];
      held.add(2 * more.size() * sizeof(Index));
      std::transform(more.begin() + 1, more.end(), std::back_inserter(splits),
                     [start = splits.back()](Index split) { return add_dims(start, split); });
    }
  }
  return nested;
}

}  // namespace detail

template <>
struct Kernel<ops::RaggedTensorToVariant, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) {
    using namespace detail;
    const int ragged_axes = op.input_count() - 1;
    const NestedSplits nested = ragged_axes > 0 ? nested_splits_inputs(op, ragged_axes) : NestedSplits();
    const Tensor& values = op.input(ragged_axes);
    const MemoryBudget budget = internals(op).budget();
    if (!op.attribute<bool>("batched_input"))
      return {handle_tensor(DType::variant, std::make_shared<RaggedObject>(nested, owned(values), budget))};
    Tensor rows =
        budget.uninitialized(DType::variant, {nested.empty() ? values.shape()[0] : std::ssize(nested[0]) - 1});
    op.stop_check().for_each(rows.size(), [&, handles = static_cast<Handle*>(rows.mutable_data())](Index row) {
      handles[row] = ragged_row(nested, values, row, budget);
    });
    return {rows};
  }
};

template <>
struct Kernel<ops::RaggedTensorFromVariant, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) {
    using namespace detail;
    const int rank = op.input(0).shape().rank();
    const int result_axes = op.output_count() - 1;
    const Index part_axes = result_axes == 0 ? 0 : result_axes - rank;
    const auto declared = op.attribute<Index>("input_ragged_rank");
    require(part_axes >= 0 && (declared == -1 || declared == part_axes),
            "variants of shape {} with input_ragged_rank {} cannot give {} ragged axes", op.input(0).shape(), declared,
            result_axes);
    const std::vector<const RaggedObject*> parts = ragged_inputs(op, part_axes);
    if (rank > 0 && result_axes == 0) return {stack_dense_parts(op, parts)};
    const Tensor values = rank == 0 ? parts[0]->values : join_ragged_values(op, parts);
    std::vector<Tensor> results;
    for (const Dims& splits : rank == 0 ? parts[0]->splits : stacked_splits(op, parts, part_axes))
      results.push_back(index_vector(op.output_dtype(0), splits));
    results.push_back(values);
    return results;
  }
};

}  // namespace runnel
