#pragma once

#include <runnel/detail/core/strided_copy.hpp>
#include <runnel/detail/ops/operand_tools.hpp>
#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/dynamic_slice.hpp>

#include <algorithm>
#include <cstddef>

namespace runnel {
namespace detail {

/// Finds where a slice starts in input 0. It reads the position in each run, so a new one binds nothing.
class SliceStart {
 public:
  SliceStart(const Binding& op, const Shape& slice, int input)
      : room_(op.shape(0).dims()),
        strides_(row_major_strides(room_)),
        element_bytes_(static_cast<Index>(size_of(op.dtype(0)))),
        index_type_(op.dtype(input)),
        input_(input) {
    for (int axis = 0; axis < slice.rank(); ++axis) room_[axis] -= slice[axis];
  }

  Layout layout() const { return {0, strides_}; }

  Index in_bytes(const Call& call) const {
    const IndexOperand start(index_type_, call.input(input_));
    Index offset = 0;
    for (Index axis = 0; axis < std::ssize(room_); ++axis)
      offset += std::clamp<Index>(start[axis], 0, room_[axis]) * strides_[axis];
    return offset * element_bytes_;
  }

 private:
  Dims room_;
  Dims strides_;
  Index element_bytes_;
  DType index_type_;
  int input_;
};

}  // namespace detail

template <>
struct Kernel<ops::XlaDynamicSlice, Cpu> {
  static Launch bind(Binding& op) {
    const detail::SliceStart start(op, op.output_shape(), 1);
    return
        [start, copy = detail::StridedCopy(op.dtype(0), op.output_shape().dims(), start.layout())](const Call& call) {
          copy(call.input<std::byte>(0) + start.in_bytes(call), call.output(), call.stop_check());
        };
  }
};

template <>
struct Kernel<ops::XlaDynamicUpdateSlice, Cpu> {
  static Launch bind(Binding& op) {
    op.may_overwrite(0);
    const Shape update = op.shape(1);
    const detail::SliceStart start(op, update, 2);
    return
        [start, is_empty = update.size() == 0, keep = detail::StridedCopy(op.dtype(0), {op.shape(0).size()}, {0, {1}}),
         insert = detail::StridedCopy(op.dtype(0), update.dims(), {0, detail::row_major_strides(update.dims())},
                                      start.layout())](const Call& call) {
          const Index offset = start.in_bytes(call);
          if (call.output() != call.input(0)) keep(call.input(0), call.output(), call.stop_check());
          if (!is_empty && call.output() != call.input(1))
            insert(call.input(1), call.output<std::byte>() + offset, call.stop_check());
        };
  }
};

}  // namespace runnel
