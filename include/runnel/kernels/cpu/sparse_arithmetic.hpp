#pragma once

#include <runnel/detail/core/loop_nest.hpp>
#include <runnel/detail/kernels/slice_update.hpp>
#include <runnel/kernels/cpu/sparse.hpp>
#include <runnel/ops/sparse_arithmetic.hpp>

#include <algorithm>
#include <concepts>
#include <numeric>
#include <optional>
#include <vector>

namespace runnel {
namespace detail {

/// Combines single elements, for which no vector instructions are of use.
template <class Rule>
SliceUpdate element_update(DType dtype) {
  return SliceUpdate::of<Rule>(dtype, 1, InstructionSet::baseline);
}

/// For each entry of the sparse tensor in the first three inputs, the sum of its coordinates times these strides.
inline Dims entry_positions(const Evaluation& op, const Shape& shape, const Dims& strides) {
  const IndexOperand indices(op.input(0).dtype(), op.input(0).data());
  Dims positions(op.input(1).size());
  op.stop_check().for_each(std::ssize(positions), [&](Index entry) {
    dense_position(indices, entry, shape);  // which checks the coordinates
    for (int axis = 0; axis < shape.rank(); ++axis)
      positions[entry] += indices[entry * shape.rank() + axis] * strides[axis];
  });
  return positions;
}

/// Combines the values that have one position in a tensor of that shape, and gives them as a sparse tensor.
inline std::vector<Tensor> combine_by_position(const Dims& positions, const Tensor& values, const Shape& shape,
                                               const SliceUpdate& combine) {
  Dims order(positions.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](Index entry) { return positions[entry]; });
  Dims firsts = order;
  firsts.erase(std::ranges::unique(firsts, {}, [&](Index entry) { return positions[entry]; }).begin(), firsts.end());
  Tensor combined = take_slices(values, firsts);
  Index group = -1;
  for (const Index entry : order) {
    if (group + 1 < std::ssize(firsts) && firsts[group + 1] == entry) {
      ++group;
    } else {
      combine(values.data(), entry, combined.mutable_data(), group);
    }
  }
  Dims coordinates;
  const Dims strides = row_major_strides(shape.dims());
  for (const Index entry : firsts) {
    for (int axis = 0; axis < shape.rank(); ++axis)
      coordinates.push_back(positions[entry] / strides[axis] % shape[axis]);
  }
  return {index_tensor(DType::int64, {std::ssize(firsts), shape.rank()}, coordinates), combined,
          index_vector(DType::int64, shape.dims())};
}

inline std::vector<Tensor> reduce_sparse(const Evaluation& op, const SliceUpdate& combine) {
  const Shape shape = to_integers(op.input(2));
  Dims kept = shape.dims();
  std::vector<bool> is_reduced(shape.rank());
  for (const Index axis : to_integers(op.input(3))) is_reduced[normalize_axis(axis, shape.rank())] = true;
  Dims dims;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (is_reduced[axis]) kept[axis] = 1;
    if (!is_reduced[axis] || op.attribute<bool>("keep_dims")) dims.push_back(kept[axis]);
  }
  const Dims positions = entry_positions(op, shape, broadcast_strides(kept, kept.size()));
  std::vector<Tensor> sparse = combine_by_position(positions, op.input(1), dims, combine);
  if (op.output_count() > 1) return sparse;

  Tensor dense = internals(op).budget().zeros(op.output_dtype(), dims);
  const SliceCopy copy(dense.dtype(), 1);
  for (Index i = 0; i < sparse[1].size(); ++i)
    copy(sparse[1].data(), i, dense.mutable_data(), dense_position({DType::int64, sparse[0].data()}, i, dense.shape()));
  return {dense};
}

/// `rows` has the row of each value. Without a count of rows, the result is a vector.
template <class Lazy = void>
std::vector<Tensor> count_in_rows(const Evaluation& op, const Tensor& given, const Dims& rows,
                                  std::optional<Index> row_count) {
  const Dims values = to_integers(given);
  const auto most = op.attribute<Index>("maxlength");
  Index length = std::max<Index>(op.attribute<Index>("minlength"), 1);
  Dims counted;
  for (Index i = 0; i < std::ssize(values); ++i) {
    require(values[i] >= 0, "a value cannot be negative, but one is {}", values[i]);
    if (most >= 0 && values[i] >= most) continue;
    counted.push_back(i);
    length = std::max(length, add_dims(values[i], 1));
  }
  if (most >= 0) length = most;
  const Shape shape = row_count ? Dims{*row_count, length} : Dims{length};
  Dims positions(counted.size());
  std::ranges::transform(counted, positions.begin(), [&](Index i) { return rows[i] * length + values[i]; });

  const bool only_marks = op.attribute<bool>("binary_output");
  Tensor weights = op.input(op.input_count() - 1);
  if (only_marks || weights.size() == 0) {
    weights = Tensor(weights.dtype(), {std::ssize(values)});
    dispatch<CountsToSparse::count_types>(weights.dtype(),
                                          [&]<class T>() { std::ranges::fill(weights.mutable_values<T>(), T{1}); });
  }
  return combine_by_position(
      positions, take_slices(weights.reshaped({weights.size()}), counted), shape,
      only_marks ? element_update<Replace>(weights.dtype()) : element_update<Accumulate>(weights.dtype()));
}

}  // namespace detail

template <std::derived_from<detail::CombinesWithDense> Op>
struct Kernel<Op, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) {
    const Shape shape = detail::to_integers(op.input(2));
    const Tensor& dense = op.input(3);
    require(detail::broadcast(shape, dense.shape()) == PartialShape(shape), "the shape {} cannot be broadcast to {}",
            dense.shape(), shape);
    const Dims positions =
        detail::entry_positions(op, shape, detail::broadcast_strides(dense.shape().dims(), shape.rank()));
    const detail::SliceUpdate combine = detail::element_update<typename Op::Rule>(dense.dtype());
    Tensor values = op.input(1).clone();
    for (Index i = 0; i < values.size(); ++i) combine(dense.data(), positions[i], values.mutable_data(), i);
    return {values};
  }
};

template <>
struct Kernel<ops::SparseTensorDenseAdd, Cpu> {
  template <class Lazy = void>
  static std::vector<Tensor> compute(const Evaluation& op) {
    Tensor sum = op.input(3).clone();
    const Dims positions = detail::entry_positions(op, sum.shape(), detail::row_major_strides(sum.shape().dims()));
    const detail::SliceUpdate add = detail::element_update<detail::Accumulate>(sum.dtype());
    for (Index i = 0; i < std::ssize(positions); ++i) add(op.input(1).data(), i, sum.mutable_data(), positions[i]);
    return {sum};
  }
};

template <std::derived_from<detail::ReducesSparse> Op>
struct Kernel<Op, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) {
    return detail::reduce_sparse(op, detail::element_update<typename Op::Rule>(op.input(1).dtype()));
  }
};

template <>
struct Kernel<ops::DenseCountSparseOutput, Cpu> {
  template <class Lazy = void>
  static std::vector<Tensor> compute(const Evaluation& op) {
    const Shape& shape = op.input(0).shape();
    Dims rows(shape.size());
    for (Index i = 0; i < shape.size(); ++i) rows[i] = i / shape.back();
    return detail::count_in_rows(op, op.input(0), rows, shape.rank() == 2 ? std::optional(shape[0]) : std::nullopt);
  }
};

template <>
struct Kernel<ops::RaggedCountSparseOutput, Cpu> {
  template <class Lazy = void>
  static std::vector<Tensor> compute(const Evaluation& op) {
    const Dims splits = detail::checked_row_splits(op.input(0), op.input(1).size());
    Dims rows;
    for (Index row = 0; row + 1 < std::ssize(splits); ++row) rows.resize(splits[row + 1], row);
    return detail::count_in_rows(op, op.input(1), rows, std::ssize(splits) - 1);
  }
};

template <>
struct Kernel<ops::SparseCountSparseOutput, Cpu> {
  template <class Lazy = void>
  static std::vector<Tensor> compute(const Evaluation& op) {
    const Shape shape = detail::to_integers(op.input(2));
    const bool has_rows = shape.rank() > 1;
    const Dims rows = detail::entry_positions(op, shape, detail::with_dim(Dims(shape.rank()), 0, has_rows ? 1 : 0));
    return detail::count_in_rows(op, op.input(1), rows, has_rows ? std::optional(shape[0]) : std::nullopt);
  }
};

}  // namespace runnel
