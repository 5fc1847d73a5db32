#pragma once

#include <runnel/detail/core/strided_copy.hpp>
#include <runnel/detail/kernels/index_input.hpp>
#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/reorder.hpp>

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <vector>

namespace runnel {

template <>
struct Kernel<ops::ReverseSequence, Cpu> {
  static Launch bind(Binding& op) {
    const Shape shape = op.shape(0);
    const auto batch = static_cast<int>(op.attribute<Index>("batch_dim"));
    const auto sequence = static_cast<int>(op.attribute<Index>("seq_dim"));
    const int depth = std::max(batch, sequence) + 1;
    return [lengths = detail::IndexInput(op, 1), longest = shape[sequence], slices = shape.size(0, depth),
            batch_stride = shape.size(batch + 1, depth), step = shape.size(sequence + 1, depth),
            copy = detail::SliceCopy(op.dtype(0), shape.size(depth, shape.rank()))](const Call& call) {
      StopCheck stop = call.stop_check();
      for (Index slice = 0; slice < slices; ++slice, stop.after(copy.size())) {
        const Index length = lengths(call, slice / batch_stride % lengths.size());
        require(length >= 0 && length <= longest, "the length {} is outside [0, {}]", length, longest);
        const Index position = slice / step % longest;
        const Index source = position < length ? length - 1 - position : position;
        copy(call.input(0), slice + (source - position) * step, call.output(), slice);
      }
    };
  }
};

template <>
struct Kernel<ops::Roll, Cpu> {
  static Launch bind(Binding& op) {
    const Shape shape = op.shape(0);
    Dims shifts = net_shifts(shape, op.integers(1), op.integers(2));
    while (!shifts.empty() && shifts.back() == 0) shifts.pop_back();
    if (shifts.empty()) return op.view();
    // A row spans the last axis that rolls, and moves in two pieces.
    const int last = static_cast<int>(shifts.size()) - 1;
    const Index width = shape.size(last, shape.rank());
    const Index wrapped = shifts.back() * shape.size(last + 1, shape.rank());
    return [=, dtype = op.dtype(0), bytes = size_of(op.dtype(0))](const Call& call) {
      StopCheck stop = call.stop_check();
      for (Index row = 0; row < shape.size() / width; ++row, stop.after(width)) {
        Index target = 0;
        Index stride = 1;
        for (int axis = last - 1; axis >= 0; stride *= shape[axis--]) {
          target += (row / stride + shifts[axis]) % shape[axis] * stride;
        }
        const auto* from = call.input<std::byte>(0) + row * width * bytes;
        auto* to = call.output<std::byte>() + target * width * bytes;
        detail::copy_elements(dtype, from, to + wrapped * bytes, width - wrapped);
        detail::copy_elements(dtype, from + (width - wrapped) * bytes, to, wrapped);
      }
    };
  }

 private:
  /// The total shift along each axis, reduced to a number from 0 up to the size of that axis.
  static Dims net_shifts(const Shape& shape, const Dims& shifts, const Dims& axes) {
    Dims net(shape.rank());
    for (std::size_t i = 0; i < axes.size(); ++i) {
      const int axis = detail::normalize_axis(axes[i], shape.rank());
      net[axis] = (net[axis] + shifts[i] % shape[axis] + shape[axis]) % shape[axis];
    }
    return net;
  }
};

template <>
struct Kernel<ops::DynamicPartition, Cpu> {
  static Launch bind(Binding& op) {
    const detail::IndexInput partitions(op, 1);
    const int count = op.output_count();
    return [=, copy = detail::SliceCopy(op.dtype(0), op.shape(0).size() / partitions.size()),
            filled = op.scratch<Index>(count)](const Call& call) {
      std::fill_n(call[filled], count, 0);
      StopCheck stop = call.stop_check();
      for (Index i = 0; i < partitions.size(); ++i, stop.after(copy.size())) {
        const auto partition = static_cast<int>(partitions(call, i));
        copy(call.input(0), i, call.output(partition), call[filled][partition]++);
      }
    };
  }
};

/// A row that no index names is zero; TensorFlow leaves it uninitialised.
template <std::derived_from<ops::DynamicStitch> Op>
struct Kernel<Op, Cpu> {
  static Launch bind(Binding& op) {
    const int count = op.input_count() / 2;
    const DType dtype = op.output_dtype();
    const Shape merged = op.output_shape();
    Dims lengths(count);
    std::vector<std::uint8_t> is_named(merged[0]);
    for (int i = 0; i < count; ++i) {
      lengths[i] = op.shape(i).size();
      for (const Index row : op.value(i).template values<std::int32_t>()) is_named[row] = 1;
    }
    return [count, lengths, has_gaps = std::ranges::count(is_named, 0) > 0, zero = Tensor(dtype, {}),
            clear = detail::StridedCopy::fill(dtype, merged.size()),
            copy = detail::SliceCopy(dtype, merged.size() / merged[0])](const Call& call) {
      StopCheck stop = call.stop_check();
      if (has_gaps) clear(zero.data(), call.output(), stop);
      for (int i = 0; i < count; ++i) {
        const auto* const rows = call.input<std::int32_t>(i);
        for (Index j = 0; j < lengths[i]; ++j, stop.after(copy.size()))
          copy(call.input(count + i), j, call.output(), rows[j]);
      }
    };
  }
};

}  // namespace runnel
