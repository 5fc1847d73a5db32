#pragma once

#include <runnel/detail/core/strided_copy.hpp>
#include <runnel/detail/ops/operand_tools.hpp>
#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/dynamic_slice.hpp>

#include <algorithm>
#include <cstddef>
#include <utility>

namespace runnel {
namespace detail {

/// Finds where a slice starts in input 0, or in a part of that. It reads the position in each run, so a new one binds
/// nothing.
class SliceStart {
 public:
  SliceStart(const Binding& op, Dims dims, Layout layout, const Shape& slice, int input)
      : room_(std::move(dims)),
        layout_(std::move(layout)),
        element_bytes_(static_cast<Index>(size_of(op.dtype(0)))),
        index_type_(op.dtype(input)),
        input_(input) {
    for (int axis = 0; axis < slice.rank(); ++axis) room_[axis] -= slice[axis];
  }

  Layout layout() const { return layout_; }

  Index in_bytes(const Call& call) const {
    const IndexOperand start(index_type_, call.input(input_));
    Index offset = 0;
    for (Index axis = 0; axis < std::ssize(room_); ++axis)
      offset += std::clamp<Index>(start[axis], 0, room_[axis]) * layout_.strides[axis];
    return offset * element_bytes_;
  }

 private:
  Dims room_;
  Layout layout_;
  Index element_bytes_;
  DType index_type_;
  int input_;
};

inline Layout dense_layout(const Shape& shape) { return {0, row_major_strides(shape.dims())}; }

/// Writes input 1 into the part of input 0 that has these dims and this layout, at the position that input 2 gives.
inline Launch bind_slice_update(Binding& op, const Dims& dims, const Layout& layout) {
  op.may_overwrite(0);
  const Shape update = op.shape(1);
  return [start = SliceStart(op, dims, layout, update, 2), is_empty = update.size() == 0,
          keep = StridedCopy(op.dtype(0), {op.shape(0).size()}, {0, {1}}),
          insert = StridedCopy(op.dtype(0), update.dims(), dense_layout(update), layout)](const Call& call) {
    const Index offset = start.in_bytes(call);
    if (call.output() != call.input(0)) keep(call.input(0), call.output(), call.stop_check());
    if (!is_empty && call.output() != call.input(1))
      insert(call.input(1), call.output<std::byte>() + offset, call.stop_check());
  };
}

}  // namespace detail

template <>
struct Kernel<ops::XlaDynamicSlice, Cpu> {
  static Launch bind(Binding& op) {
    const detail::SliceStart start(op, op.shape(0).dims(), detail::dense_layout(op.shape(0)), op.output_shape(), 1);
    return
        [start, copy = detail::StridedCopy(op.dtype(0), op.output_shape().dims(), start.layout())](const Call& call) {
          copy(call.input<std::byte>(0) + start.in_bytes(call), call.output(), call.stop_check());
        };
  }
};

template <>
struct Kernel<ops::XlaDynamicUpdateSlice, Cpu> {
  static Launch bind(Binding& op) {
    return detail::bind_slice_update(op, op.shape(0).dims(), detail::dense_layout(op.shape(0)));
  }
};

}  // namespace runnel
