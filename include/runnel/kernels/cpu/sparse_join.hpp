#pragma once

#include <runnel/detail/kernels/joined_rows.hpp>
#include <runnel/detail/ops/arithmetic.hpp>
#include <runnel/kernels/cpu/ragged.hpp>
#include <runnel/kernels/cpu/sparse.hpp>
#include <runnel/ops/sparse_join.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <span>
#include <utility>
#include <vector>

namespace runnel {
namespace detail {

inline std::span<const Index> coordinates_of(const Tensor& indices, Index entry) {
  return indices.values<Index>().subspan(entry * indices.shape()[1], indices.shape()[1]);
}

inline Index checked_coordinate(const Tensor& indices, Index entry, int axis, const Dims& shape) {
  const Index coordinate = coordinates_of(indices, entry)[axis];
  require(coordinate >= 0 && coordinate < shape[axis],
          "entry {} has the coordinate {} on axis {}, outside the shape {}", entry, coordinate, axis, shape);
  return coordinate;
}

/// Adds one element to another, and returns whether the magnitude of the sum is at least `least`.
using AddEntries = bool (*)(void* elements, Index into, Index from, double least);

template <class T>
bool add_entries(void* elements, Index into, Index from, double least) {
  auto* const values = static_cast<T*>(elements);
  const T sum = values[into] = plus(values[into], values[from]);
  if constexpr (Complex<T>) {
    return std::abs(sum) >= least;
  } else {
    return std::abs(static_cast<double>(sum)) >= least;
  }
}

/// Replaces the values of some entries with their softmax.
inline void softmax_of_entries(std::span<const Index> entries, std::vector<double>& values) {
  double greatest = -std::numeric_limits<double>::infinity();
  for (const Index entry : entries) greatest = std::max(greatest, values[entry]);
  double sum = 0;
  for (const Index entry : entries) sum += values[entry] = std::exp(values[entry] - greatest);
  for (const Index entry : entries) values[entry] /= sum;
}

}  // namespace detail

template <>
struct Kernel<ops::SparseConcat, Cpu> {
  template <class Lazy = void>
  static std::vector<Tensor> compute(const Evaluation& op) {
    using namespace detail;
    const int count = op.input_count() / 3;
    const Dims first = to_integers(op.input(2 * count));
    const int axis = normalize_axis(op.attribute<Index>("concat_dim"), static_cast<int>(first.size()));
    std::vector<Tensor> indices;
    std::vector<Tensor> values;
    Index length = 0;
    Index entries = 0;
    for (int i = 0; i < count; ++i) {
      const Dims shape = to_integers(op.input(2 * count + i));
      require(std::ranges::min(shape) >= 0 && with_dim(shape, axis, first[axis]) == first,
              "cannot join {} and {} along axis {}", first, shape, axis);
      const Index start = std::exchange(length, add_dims(length, shape[axis]));
      internals(op).budget().count(indices.emplace_back(op.input(i).clone()));
      const std::span<Index> moved = indices.back().mutable_values<Index>();
      for (Index entry = 0; entry < op.input(i).shape()[0]; ++entry)
        moved[entry * shape.size() + axis] = start + checked_coordinate(op.input(i), entry, axis, shape);
      entries += values.emplace_back(op.input(count + i)).size();
    }
    const Tensor all = joined_rows(op, indices, DType::int64, {entries, std::ssize(first)});
    const Dims order = row_major_order(all, op.stop_check());
    return {take_slices(all, order), take_slices(joined_rows(op, values, op.output_dtype(1), {entries}), order),
            index_vector(DType::int64, with_dim(first, axis, length))};
  }
};

template <>
struct Kernel<ops::SparseSplit, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) {
    using namespace detail;
    const Dims shape = Shape(to_integers(op.input(3))).dims();
    const int axis = normalize_axis(op.input(0).item<Index>(), static_cast<int>(shape.size()));
    const int count = op.output_count() / 3;
    require(count > 0 && count <= shape[axis], "an axis of {} cannot be split into {} parts", shape[axis], count);
    Dims starts(count + 1);
    for (Index part = 0; part <= count; ++part)
      starts[part] = part * (shape[axis] / count) + std::min(part, shape[axis] % count);
    std::vector<Dims> entries(count);
    op.stop_check().for_each(op.input(2).size(), [&](Index entry) {
      const Index coordinate = checked_coordinate(op.input(1), entry, axis, shape);
      entries[std::ranges::upper_bound(starts, coordinate) - starts.begin() - 1].push_back(entry);
    });
    std::vector<Tensor> parts(op.output_count());
    for (int part = 0; part < count; ++part) {
      parts[part] = take_slices(op.input(1), entries[part]);
      const std::span<Index> moved = parts[part].mutable_values<Index>();
      for (std::size_t at = axis; at < moved.size(); at += shape.size()) moved[at] -= starts[part];
      parts[count + part] = take_slices(op.input(2), entries[part]);
      parts[2 * count + part] = index_vector(DType::int64, with_dim(shape, axis, starts[part + 1] - starts[part]));
    }
    return parts;
  }
};

template <>
struct Kernel<ops::SparseAdd, Cpu> {
  template <class Lazy = void>
  static std::vector<Tensor> compute(const Evaluation& op) {
    using namespace detail;
    const Dims shape = to_integers(op.input(2));
    require(!shape.empty() && shape == to_integers(op.input(5)), "cannot add sparse tensors of shapes {} and {}", shape,
            op.input(5));
    const DType dtype = op.output_dtype(1);
    const auto add = dispatch<ops::SparseAdd::types, AddEntries>(dtype, []<class T>() { return &add_entries<T>; });
    const auto least = dispatch<ops::SparseAdd::types - dtypes::complexes, double>(
        op.input(6).dtype(), [&]<class T>() { return static_cast<double>(op.input(6).item<T>()); });

    // The entries of both tensors lie in one list. A sum takes the place of its first term.
    const Index first_count = op.input(1).size();
    const Index count = first_count + op.input(4).size();
    const Tensor indices =
        joined_rows(op, std::array{op.input(0), op.input(3)}, DType::int64, {count, std::ssize(shape)});
    Tensor values = joined_rows(op, std::array{op.input(1), op.input(4)}, dtype, {count});
    Dims kept;
    StopCheck stop = op.stop_check();
    for (Index a = 0, b = first_count; a < first_count || b < count; stop.after()) {
      const auto is_before = [&](Index x, Index y) {
        return std::ranges::lexicographical_compare(coordinates_of(indices, x), coordinates_of(indices, y));
      };
      if (b == count || (a < first_count && is_before(a, b))) {
        kept.push_back(a++);
      } else if (a == first_count || is_before(b, a)) {
        kept.push_back(b++);
      } else {
        if (add(values.mutable_data(), a, b++, least)) kept.push_back(a);
        ++a;
      }
    }
    return {take_slices(indices, kept), take_slices(values, kept), op.input(2)};
  }
};

template <>
struct Kernel<ops::SparseSoftmax, Cpu> {
  template <class Lazy = void>
  static std::vector<Tensor> compute(const Evaluation& op) {
    using namespace detail;
    const Index rank = Shape(to_integers(op.input(2))).rank();
    const Reservation held = internals(op).budget().reserve_array(op.input(1).size(), sizeof(double) + sizeof(Index));
    std::vector<double> values(op.input(1).size());
    dispatch<dtypes::floats>(op.output_dtype(), [&]<class T>() {
      std::ranges::transform(op.input(1).values<T>(), values.begin(),
                             [](T value) { return static_cast<Computed<T>>(value); });
    });
    const Dims order = row_major_order(op.input(0), op.stop_check());
    const auto row_of = [&](Index entry) { return coordinates_of(op.input(0), entry).first(rank - 1); };
    for (auto first = order.begin(); first != order.end();) {
      const auto last = std::find_if(first, order.end(),
                                     [&](Index entry) { return !std::ranges::equal(row_of(entry), row_of(*first)); });
      softmax_of_entries({first, last}, values);
      first = last;
    }
    Tensor shares = uninitialized_result(op, op.output_dtype(), op.input(1).shape());
    dispatch<dtypes::floats>(shares.dtype(), [&]<class T>() {
      std::ranges::transform(values, shares.mutable_values<T>().begin(),
                             [](double share) { return T(static_cast<Computed<T>>(share)); });
    });
    return {shares};
  }
};

template <>
struct Kernel<ops::SparseBincount, Cpu> {
  template <class Lazy = void>
  static std::vector<Tensor> compute(const Evaluation& op) {
    const Dims shape = detail::to_integers(op.input(2));
    const Index size = detail::to_integers(op.input(3))[0];
    Dims rows(op.input(1).size());
    const bool has_rows = shape.size() == 2;
    for (Index entry = 0; entry < std::ssize(rows); ++entry) {
      detail::checked_coordinate(op.input(0), entry, has_rows ? 1 : 0, shape);
      if (has_rows) rows[entry] = detail::checked_coordinate(op.input(0), entry, 0, shape);
    }
    return {detail::count_in_bins(op, rows, has_rows ? Dims{shape[0], size} : Dims{size})};
  }
};

}  // namespace runnel
