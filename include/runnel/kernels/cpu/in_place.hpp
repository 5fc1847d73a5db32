#pragma once

#include <runnel/detail/core/strided_copy.hpp>
#include <runnel/detail/kernels/slice_update.hpp>
#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/in_place.hpp>

#include <concepts>
#include <cstdint>

namespace runnel {

template <>
struct Kernel<ops::Empty, Cpu> {
  static Launch bind(Binding& op) {
    return [zero = Tensor(op.output_dtype(), {}),
            fill = detail::StridedCopy::fill(op.output_dtype(), op.output_shape().size())](const Call& call) {
      fill(zero.data(), call.output(), call.stop_check());
    };
  }
};

template <std::derived_from<detail::UpdatesRows> Op>
struct Kernel<Op, Cpu> {
  static Launch bind(Binding& op) {
    op.may_overwrite(0);
    const Shape shape = op.shape(0);
    const Index row_size = shape.size(1, shape.rank());
    return [rows = shape[0], row_size, count = op.shape(1)[0],
            keep = detail::StridedCopy(op.dtype(0), {shape.size()}, {0, {1}}),
            update = detail::SliceUpdate::of<typename Op::Rule>(op.dtype(0), row_size, op.instruction_set())](
               const Call& call) {
      StopCheck stop = call.stop_check();
      if (call.output() != call.input(0)) keep(call.input(0), call.output(), stop);
      for (Index i = 0; i < count; ++i, stop.after(row_size))
        update(call.input(2), i, call.output(), (call.input<std::int32_t>(1)[i] % rows + rows) % rows);
    };
  }
};

template <>
struct Kernel<ops::ParallelConcat, Cpu> {
  static Launch bind(Binding& op) {
    return [count = op.input_count(), copy = detail::SliceCopy(op.dtype(0), op.shape(0).size())](const Call& call) {
      for (int i = 0; i < count; ++i) copy(call.input(i), 0, call.output(), i);
    };
  }
};

}  // namespace runnel
