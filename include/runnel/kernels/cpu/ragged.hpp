#pragma once

#include <runnel/detail/core/strided_copy.hpp>
#include <runnel/detail/ops/arithmetic.hpp>
#include <runnel/detail/ops/operand_tools.hpp>
#include <runnel/kernels/cpu/sparse.hpp>
#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/ragged.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <utility>
#include <vector>

namespace runnel {
namespace detail {

/// The row splits of each ragged axis, outermost first.
using NestedSplits = std::vector<Dims>;

inline NestedSplits nested_splits_inputs(const Evaluation& op, int ragged_axes) {
  NestedSplits nested(ragged_axes);
  Index count = op.input(ragged_axes).shape()[0];
  for (int axis = ragged_axes; axis-- > 0; count = std::ssize(nested[axis]) - 1)
    nested[axis] = checked_row_splits(op.input(axis), count);
  return nested;
}

inline Dims splits_of_row_ids(const Tensor& row_ids, Index rows, const MemoryBudget& budget) {
  require(rows >= 0, "there cannot be {} rows", rows);
  budget.check_array(rows, sizeof(Index));
  Dims splits(rows + 1);
  Index previous = 0;
  for (const Index row : to_integers(row_ids)) {
    require(row >= previous && row < rows, "the row id {} is out of order, or outside [0, {})", row, rows);
    ++splits[row + 1];
    previous = row;
  }
  std::partial_sum(splits.begin(), splits.end(), splits.begin());
  return splits;
}

inline NestedSplits row_partition_inputs(const Evaluation& op) {
  NestedSplits nested;
  std::optional<Index> rows;
  for (int input = 3; const std::string& kind : op.attribute<std::vector<std::string>>("row_partition_types")) {
    const Tensor& partition = op.input(input++);
    if (kind == "FIRST_DIM_SIZE" && !rows) {
      rows = to_integers(partition)[0];
      continue;
    }
    require(kind == "ROW_SPLITS" || (kind == "VALUE_ROWIDS" && rows), "a row partition cannot be {} here", quote(kind));
    require(kind != "ROW_SPLITS" || partition.size() > 0, "the row splits cannot be empty");
    nested.push_back(kind == "ROW_SPLITS" ? checked_row_splits(partition, to_integers(partition).back())
                                          : splits_of_row_ids(partition, *rows, internals(op).budget()));
    require(!rows || *rows == std::ssize(nested.back()) - 1, "the row splits are not for {} rows", rows.value_or(0));
    rows = nested.back().back();
  }
  require(rows == op.input(1).shape()[0], "the rows hold {} values, but there are {}", rows.value_or(0),
          op.input(1).shape()[0]);
  return nested;
}

/// The smallest shape that holds every row.
inline Dims bounding_dims(const NestedSplits& nested, const Shape& values) {
  Dims dims = {std::ssize(nested[0]) - 1};
  for (const Dims& splits : nested) {
    Index& longest = dims.emplace_back(0);
    for (std::size_t row = 1; row < splits.size(); ++row) longest = std::max(longest, splits[row] - splits[row - 1]);
  }
  return join_dims(dims, erase_dim(values.dims(), 0));
}

/// For each value, its place among those of a dense tensor of this shape; -1 if it is cut off.
inline Dims dense_positions_of_values(const NestedSplits& nested, const Shape& shape) {
  Dims places(nested[0].size() - 1, -1);
  std::iota(places.begin(), places.begin() + std::min(std::ssize(places), shape[0]), 0);
  for (int axis = 1; const Dims& splits : nested) {
    const Index width = shape[axis++];
    Dims inner(splits.back(), -1);
    for (std::size_t row = 0; row < places.size(); ++row) {
      const auto first = inner.begin() + splits[row];
      if (places[row] >= 0)
        std::iota(first, first + std::min(splits[row + 1] - splits[row], width), places[row] * width);
    }
    places = std::move(inner);
  }
  return places;
}

/// A bincount of the values in input 1, each in its row of the result. The weights are the last input.
template <class Lazy = void>
Tensor count_in_bins(const Evaluation& op, const Dims& rows, const Shape& shape) {
  const Dims bins = to_integers(op.input(1));
  const Index size = shape.back();
  const bool is_binary = op.attribute<bool>("binary_output");
  Tensor counts = internals(op).budget().zeros(op.output_dtype(), shape);
  dispatch<ops::RaggedBincount::types>(counts.dtype(), [&]<class T>() {
    using Sum = WrappingSum<T>;
    const auto weights = op.input(op.input_count() - 1).values<T>();
    const auto totals = counts.mutable_values<T>();
    for (std::size_t i = 0; i < bins.size(); ++i) {
      require(bins[i] >= 0, "a value cannot be {}", bins[i]);
      if (bins[i] >= size) continue;
      T& count = totals[rows[i] * size + bins[i]];
      count =
          is_binary ? 1 : static_cast<T>(static_cast<Sum>(count) + static_cast<Sum>(weights.empty() ? 1 : weights[i]));
    }
  });
  return counts;
}

template <class T>
Index range_length(T start, T limit, T delta) {
  require(delta != 0, "a step cannot be 0");
  if (delta > 0 ? limit <= start : limit >= start) return 0;
  constexpr Index most = max_buffer_bytes;
  if constexpr (std::integral<T>) {
    const auto distance = [](std::uint64_t from, std::uint64_t to, bool rises) {
      return rises ? to - from : from - to;
    };
    return static_cast<Index>(
        std::min<std::uint64_t>(ceil_div(distance(start, limit, delta > 0), distance(0, delta, delta > 0)), most));
  } else {
    const T length = std::ceil(std::abs((limit - start) / delta));
    require(length <= static_cast<T>(most), "cannot count from {} to {} in steps of {}", start, limit, delta);
    return static_cast<Index>(length);
  }
}

template <class T>
std::vector<Tensor> ragged_range(const Evaluation& op) {
  const std::array operands = {op.input(0).values<T>(), op.input(1).values<T>(), op.input(2).values<T>()};
  const auto at = [&](int input, Index row) { return operands[input][operands[input].size() == 1 ? 0 : row]; };
  Index rows = 1;
  for (const int input : {0, 1, 2}) rows = op.input(input).shape().rank() > 0 ? op.input(input).size() : rows;
  Dims splits(rows + 1);
  for (Index row = 0; row < rows; ++row)
    splits[row + 1] = add_dims(splits[row], range_length(at(0, row), at(1, row), at(2, row)));
  Tensor split_tensor = index_vector(op.output_dtype(0), splits);
  Tensor values = uninitialized_result(op, dtype_of<T>, {splits.back()});
  const std::span<T> written = values.mutable_values<T>();
  for (Index row = 0; row < rows; ++row) {
    const T delta = at(2, row);
    T value = at(0, row);
    for (T& element : written.subspan(splits[row], splits[row + 1] - splits[row]))
      element = std::exchange(value, plus(value, delta));
  }
  return {split_tensor, values};
}

}  // namespace detail

template <>
struct Kernel<ops::RaggedTensorToTensor, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) {
    const Tensor& values = op.input(1);
    const Shape& fallback = op.input(2).shape();
    const detail::NestedSplits nested = detail::row_partition_inputs(op);
    Dims dims = detail::bounding_dims(nested, values.shape());
    if (op.input(0).shape().rank() == 1)
      std::ranges::transform(dims, detail::to_integers(op.input(0)), dims.begin(), detail::merge_dims);
    Tensor dense = detail::uninitialized_result(op, values.dtype(), dims);
    detail::internals(op).budget().check_array(dense.size(), detail::longest_text(op.input(2)));

    detail::Layout spread{0, Dims(dims.size())};
    for (int axis = 0; axis < fallback.rank(); ++axis) {
      const std::size_t target = dims.size() - fallback.rank() + axis;
      require(fallback[axis] == 1 || fallback[axis] == dims[target],
              "a default value of shape {} does not fit values of shape {}", fallback, values.shape());
      if (fallback[axis] != 1) spread.strides[target] = fallback.size(axis + 1, fallback.rank());
    }
    if (dense.size() == 0) return {dense};
    detail::StridedCopy(values.dtype(), dims, spread)(op.input(2).data(), dense.mutable_data(), op.stop_check());
    const detail::SliceCopy copy(values.dtype(), values.shape().size(1, values.shape().rank()));
    const Dims places = detail::dense_positions_of_values(nested, dense.shape());
    const void* from = values.data();
    void* to = dense.mutable_data();
    for (Index value = 0; value < std::ssize(places); ++value) {
      if (places[value] >= 0) copy(from, value, to, places[value]);
    }
    return {dense};
  }
};

template <>
struct Kernel<ops::RaggedTensorToSparse, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) {
    const Tensor& values = op.input(op.input_count() - 1);
    const detail::NestedSplits nested = detail::nested_splits_inputs(op, op.input_count() - 1);
    const Dims dims = detail::bounding_dims(nested, values.shape());
    Tensor indices = detail::uninitialized_result(op, DType::int64, {values.size(), std::ssize(dims)});
    StopCheck stop = op.stop_check();
    Index* coordinates = indices.mutable_values<Index>().data();
    Dims rows(nested.size());  // of the last entry, on each ragged axis
    for (Index entry = 0; entry < values.size(); ++entry, coordinates += dims.size(), stop.after()) {
      Index position = entry;
      for (std::size_t axis = dims.size() - 1; axis > nested.size(); position /= dims[axis--])
        coordinates[axis] = position % dims[axis];
      for (std::size_t axis = nested.size(); axis > 0; --axis) {
        const Dims& splits = nested[axis - 1];
        Index& row = rows[axis - 1];
        while (splits[row + 1] <= position) ++row;
        coordinates[axis] = position - splits[row];
        position = row;
      }
      coordinates[0] = position;
    }
    return {indices, values.reshaped({values.size()}), detail::index_vector(DType::int64, dims)};
  }
};

template <>
struct Kernel<ops::RaggedGather, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) {
    const int ragged_axes = op.input_count() - 2;
    const detail::NestedSplits nested = detail::nested_splits_inputs(op, ragged_axes);
    const Shape& shape = op.input(ragged_axes + 1).shape();
    Dims taken = detail::to_integers(op.input(ragged_axes + 1));
    const Index rows = std::ssize(nested[0]) - 1;
    for (const Index row : taken) require(row >= 0 && row < rows, "the index {} is outside [0, {})", row, rows);

    const detail::MemoryBudget budget = detail::internals(op).budget();
    std::vector<Tensor> results;
    for (int axis = 1; axis < shape.rank(); ++axis) {
      budget.check_array(shape.size(0, axis), sizeof(Index));
      Dims even(shape.size(0, axis) + 1);
      for (Index row = 0; row < std::ssize(even); ++row) even[row] = row * shape[axis];
      budget.count(results.emplace_back(detail::index_vector(op.output_dtype(0), even)));
    }
    StopCheck stop = op.stop_check();
    for (const Dims& splits : nested) {
      Dims new_splits = {0};
      for (const Index row : taken)
        new_splits.push_back(detail::add_dims(new_splits.back(), splits[row + 1] - splits[row]));
      budget.check_array(new_splits.back(), sizeof(Index));
      Dims inner(new_splits.back());
      for (std::size_t i = 0; i < taken.size(); ++i) {
        std::iota(inner.begin() + new_splits[i], inner.begin() + new_splits[i + 1], splits[taken[i]]);
        stop.after(new_splits[i + 1] - new_splits[i] + 1);
      }
      budget.count(results.emplace_back(detail::index_vector(op.output_dtype(0), new_splits)));
      taken = std::move(inner);
    }
    const Tensor& values = op.input(ragged_axes);
    const Index count = detail::multiply_dims(std::ssize(taken), values.shape().size(1, values.shape().rank()));
    budget.check_array(count, size_of(values.dtype()) + detail::longest_text(values));
    results.push_back(detail::take_slices(values, taken));
    return results;
  }
};

template <>
struct Kernel<ops::RaggedBincount, Cpu> {
  template <class Lazy = void>
  static std::vector<Tensor> compute(const Evaluation& op) {
    const Dims splits = detail::checked_row_splits(op.input(0), op.input(1).size());
    Dims rows;
    for (Index row = 0; row + 1 < std::ssize(splits); ++row) rows.resize(splits[row + 1], row);
    return {detail::count_in_bins(op, rows, {std::ssize(splits) - 1, detail::to_integers(op.input(2))[0]})};
  }
};

template <>
struct Kernel<ops::RaggedFillEmptyRows, Cpu> : Kernel<ops::SparseFillEmptyRows, Cpu> {};

template <>
struct Kernel<ops::RaggedRange, Cpu> {
  template <class Lazy = void>
  static std::vector<Tensor> compute(const Evaluation& op) {
    return dispatch<ops::RaggedRange::types, std::vector<Tensor>>(
        op.input(0).dtype(), [&]<class T>() { return detail::ragged_range<T>(op); });
  }
};

}  // namespace runnel
