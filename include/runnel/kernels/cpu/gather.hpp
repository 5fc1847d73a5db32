#pragma once

#include <runnel/detail/core/strided_copy.hpp>
#include <runnel/detail/kernels/stored_table.hpp>
#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/gather.hpp>

#include <algorithm>
#include <optional>
#include <span>

namespace runnel {
namespace detail {

inline constexpr DTypeSet gather_index_types = dtypes::indices | DTypeSet{DType::int16};

template <class Lazy = void>
Launch bind_gather(Binding& op, Index given_axis, Index given_batch_dims) {
  const Shape params = op.shape(0);
  const Shape indices = op.shape(1);
  const GatherAxes axes(params, indices, given_axis, given_batch_dims);
  const Index rows = params.size(0, axes.axis);
  const Index rows_per_batch = params.size(axes.batch_dims, axes.axis);
  const Index picks = indices.size(axes.batch_dims, indices.rank());
  const Index limit = params[axes.axis];
  const SliceCopy copy(op.dtype(0), params.size(axes.axis + 1, params.rank()));
  const std::optional<StoredTable> stored = StoredTable::bind(op, copy.size());
  // A stored table has scratch for only one row, and copying strings mostly allocates.
  const bool uses_threads = !stored && op.dtype(0) != DType::string;
  const Cost cost{Cost::of_moving_an_element * static_cast<double>(2 * copy.size() + 16)};
  return dispatch<gather_index_types, Launch>(op.dtype(1), [&]<class Position>() {
    return [=](const Call& call) {
      const auto gather = [&](Index first, Index last) {
        StopCheck stop = call.stop_check();
        for (Index row = first / picks; row * picks < last; ++row) {
          const Position* picked = call.input<Position>(1) + row / rows_per_batch * picks;
          const Index end = std::min(last - row * picks, picks);
          for (Index i = std::max<Index>(first - row * picks, 0); i < end; ++i, stop.after(copy.size())) {
            require(picked[i] >= 0 && picked[i] < limit, "the index {} is outside [0, {})", picked[i], limit);
            if (stored) {
              stored->read(call, row * limit + picked[i], row * picks + i);
            } else {
              copy(call.input(0), row * limit + picked[i], call.output(), row * picks + i);
            }
          }
        }
      };
      uses_threads ? call.parallel_for_unsliced(rows * picks, cost, gather) : gather(0, rows * picks);
    };
  });
}

}  // namespace detail

template <>
struct Kernel<ops::Gather, Cpu> {
  template <class Lazy = void>
  static Launch bind(Binding& op) {
    return detail::bind_gather(op, 0, 0);
  }
};

template <>
struct Kernel<ops::GatherV2, Cpu> {
  template <class Lazy = void>
  static Launch bind(Binding& op) {
    return detail::bind_gather(op, op.integer(2), op.attribute<Index>("batch_dims"));
  }
};

template <>
struct Kernel<ops::GatherNd, Cpu> {
  template <class Lazy = void>
  static Launch bind(Binding& op) {
    const Shape params = op.shape(0);
    const Shape indices = op.shape(1);
    const auto depth = static_cast<int>(indices.back());
    const Index picks = indices.size(0, indices.rank() - 1);
    const Index slice = params.size(depth, params.rank());
    const detail::SliceCopy copy(op.dtype(0), slice);
    const bool ignores = detail::choice(op, "bad_indices_policy", {"", "DEFAULT", "ERROR", "IGNORE"}) == "IGNORE";
    const Tensor zeros = ignores ? Tensor(op.dtype(0), {slice}) : Tensor();
    return dispatch<detail::gather_index_types, Launch>(op.dtype(1), [&]<class Position>() {
      return [=](const Call& call) {
        StopCheck stop = call.stop_check();
        for (Index i = 0; i < picks; ++i, stop.after(slice)) {
          const std::span<const Position> position(call.input<Position>(1) + i * depth, depth);
          if (const Index flat = flatten(position, params); flat >= 0) {
            copy(call.input(0), flat, call.output(), i);
          } else {
            require(ignores, "the index {} is outside the shape {}", position, params);
            copy(zeros.data(), 0, call.output(), i);
          }
        }
      };
    });
  }

 private:
  /// The row-major offset of a position in `shape`, or a negative number if the position is outside it.
  template <class Position>
  static Index flatten(std::span<const Position> position, const Shape& shape) {
    Index flat = 0;
    for (int axis = 0; axis < std::ssize(position); ++axis) {
      if (position[axis] < 0 || position[axis] >= shape[axis]) return -1;
      flat = flat * shape[axis] + position[axis];
    }
    return flat;
  }
};

}  // namespace runnel
