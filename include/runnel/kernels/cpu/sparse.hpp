#pragma once

// The sparse ops that move entries.

#include <runnel/detail/core/strided_copy.hpp>
#include <runnel/detail/ops/operand_tools.hpp>
#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/sparse.hpp>

#include <algorithm>
#include <numeric>
#include <vector>

namespace runnel {
namespace detail {

/// Where a sparse tensor's entry lies among the elements of the dense one.
inline Index dense_position(const IndexOperand& indices, Index entry, const Shape& shape) {
  Index position = 0;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const Index coordinate = indices[entry * shape.rank() + axis];
    require(coordinate >= 0 && coordinate < shape[axis],
            "entry {} has the coordinate {} on axis {}, outside the shape {}", entry, coordinate, axis, shape);
    position = position * shape[axis] + coordinate;
  }
  return position;
}

/// `wanted`, with a -1 replaced by what makes it as large as `shape`.
inline Shape completed_sparse_shape(const Shape& shape, Dims wanted) {
  const auto open = std::ranges::find(wanted, -1);
  if (open != wanted.end()) {
    *open = 1;
    const Index others = Shape(wanted).size();
    require(others > 0, "a size of -1 cannot be worked out beside one of 0");
    *open = shape.size() / others;
  }
  require(Shape(wanted).size() == shape.size(), "cannot reshape a sparse tensor of shape {} to {}", shape, wanted);
  return wanted;
}

/// The entries of a sparse tensor, in the order of their coordinates.
template <class Lazy = void>
Dims row_major_order(const Tensor& indices, StopCheck stop) {
  const Index rank = indices.shape()[1];
  const auto coordinates = [rank, all = indices.values<Index>()](Index entry) {
    return all.subspan(entry * rank, rank);
  };
  Dims order(indices.shape()[0]);
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&](Index a, Index b) {
    stop.after();
    const auto [first, second] = std::ranges::mismatch(coordinates(a), coordinates(b));
    return first != coordinates(a).end() ? *first < *second : a < b;
  });
  return order;
}

}  // namespace detail

template <>
struct Kernel<ops::SparseToDense, Cpu> {
  static Launch bind(Binding& op) {
    Index entries = op.shape(0).rank() > 0 ? op.shape(0)[0] : 1;
    // Entries without coordinates or values of their own take no memory, and two do all that more would.
    if (op.shape(0).size() == 0 && op.shape(2).rank() == 0) entries = std::min<Index>(entries, 2);
    return [shape = op.output_shape(), entries, dtype = op.dtype(0), step = op.shape(2).rank(),
            validates = op.attribute<bool>("validate_indices"),
            fill = detail::StridedCopy::fill(op.dtype(2), op.output_shape().size()),
            copy = detail::SliceCopy(op.dtype(2), 1)](const Call& call) {
      StopCheck stop = call.stop_check();
      fill(call.input(3), call.output(), stop);
      const detail::IndexOperand indices(dtype, call.input(0));
      for (Index entry = 0, previous = -1; entry < entries; ++entry, stop.after()) {
        const Index position = detail::dense_position(indices, entry, shape);
        require(!validates || position > previous, "entry {} is repeated or out of order; SparseReorder sorts entries",
                entry);
        copy(call.input(2), entry * step, call.output(), position);
        previous = position;
      }
    };
  }
};

template <>
struct Kernel<ops::SparseFillEmptyRows, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) {
    const Tensor& indices = op.input(0);
    const Index entries = indices.shape()[0];
    const Index rank = indices.shape().size(1, indices.shape().rank());  // a ragged tensor's row ids are a vector
    const Index rows = op.input(2).values<Index>()[0];
    const auto row_of = [rank, all = indices.values<Index>()](Index entry) { return all[entry * rank]; };

    const detail::MemoryBudget budget = detail::internals(op).budget();
    Tensor is_empty = budget.zeros(DType::boolean, {rows});
    budget.check_array(rows, sizeof(Index) + detail::longest_text(op.input(3)));
    Dims next(rows);  // first the number of entries in each row, then where its next one goes
    for (Index entry = 0; entry < entries; ++entry) {
      require(row_of(entry) >= 0 && row_of(entry) < rows, "entry {} is in row {}, outside [0, {})", entry,
              row_of(entry), rows);
      ++next[row_of(entry)];
    }
    const std::span<bool> lacks_entries = is_empty.mutable_values<bool>();
    Index total = 0;
    for (Index row = 0; row < rows; ++row) {
      lacks_entries[row] = next[row] == 0;
      const Index count = std::exchange(next[row], total);
      total += std::max<Index>(count, 1);
    }

    Tensor filled_indices = budget.zeros(DType::int64, detail::with_dim(indices.shape().dims(), 0, total));
    Tensor filled_values = detail::uninitialized_result(op, op.input(1).dtype(), {total});
    const detail::SliceCopy copy_value(filled_values.dtype(), 1);
    const Index* old_indices = indices.values<Index>().data();
    const void* old_values = op.input(1).data();
    Index* new_indices = filled_indices.mutable_values<Index>().data();
    void* new_values = filled_values.mutable_data();
    Dims places(entries);
    for (Index entry = 0; entry < entries; ++entry) {
      places[entry] = next[row_of(entry)]++;
      std::copy_n(old_indices + entry * rank, rank, new_indices + places[entry] * rank);
      copy_value(old_values, entry, new_values, places[entry]);
    }
    for (Index row = 0; row < rows; ++row) {
      if (!lacks_entries[row]) continue;
      new_indices[next[row] * rank] = row;
      copy_value(op.input(3).data(), 0, new_values, next[row]);
    }
    return {filled_indices, filled_values, is_empty, detail::index_vector(DType::int64, places)};
  }
};

template <>
struct Kernel<ops::SparseReshape, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) {
    const Shape from = detail::to_integers(op.input(1));
    const Shape to = detail::completed_sparse_shape(from, detail::to_integers(op.input(2)));
    if (from == to) return {op.input(0), op.input(1)};
    const Index entries = op.input(0).shape()[0];
    const detail::IndexOperand indices(DType::int64, op.input(0).data());
    Tensor moved = detail::uninitialized_result(op, DType::int64, {entries, to.rank()});
    const std::span<Index> coordinates = moved.mutable_values<Index>();
    StopCheck stop = op.stop_check();
    for (Index entry = 0; entry < entries && to.rank() > 0; ++entry, stop.after()) {
      Index position = detail::dense_position(indices, entry, from);
      for (int axis = to.rank(); axis-- > 0; position /= to[axis])
        coordinates[entry * to.rank() + axis] = position % to[axis];
    }
    return {moved, detail::index_vector(DType::int64, to.dims())};
  }
};

template <>
struct Kernel<ops::SparseReorder, Cpu> {
  template <class Lazy = void>
  static std::vector<Tensor> compute(const Evaluation& op) {
    const Dims order = detail::row_major_order(op.input(0), op.stop_check());
    return {detail::take_slices(op.input(0), order), detail::take_slices(op.input(1), order)};
  }
};

template <>
struct Kernel<ops::SparseSlice, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) {
    const auto indices = op.input(0).values<Index>();
    const auto start = op.input(3).values<Index>();
    Dims shape = detail::to_integers(op.input(2));
    const Index rank = std::ssize(shape);
    for (Index axis = 0; axis < rank; ++axis) {
      const Index size = op.input(4).values<Index>()[axis];
      require(std::min({shape[axis], start[axis], size}) >= 0, "cannot take {} from {} on, in an axis of {}", size,
              start[axis], shape[axis]);
      shape[axis] = std::clamp<Index>(shape[axis] - start[axis], 0, size);
    }
    Dims kept;
    for (Index entry = 0; entry < op.input(1).size(); ++entry) {
      bool is_inside = true;
      for (Index axis = 0; axis < rank; ++axis) {
        const Index coordinate = indices[entry * rank + axis];
        is_inside = is_inside && coordinate >= start[axis] && coordinate - start[axis] < shape[axis];
      }
      if (is_inside) kept.push_back(entry);
    }
    Tensor moved = detail::take_slices(op.input(0), kept);
    for (Index i = 0; Index & coordinate : moved.mutable_values<Index>()) coordinate -= start[i++ % rank];
    return {moved, detail::take_slices(op.input(1), kept), detail::index_vector(DType::int64, shape)};
  }
};

}  // namespace runnel
