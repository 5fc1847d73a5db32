#pragma once

#include <runnel/detail/core/loop_nest.hpp>
#include <runnel/detail/kernels/vector_loops.hpp>
#include <runnel/kernels/binding.hpp>

#include <algorithm>
#include <cstddef>
#include <limits>

namespace runnel::detail {

/// Has the device call `visit(offsets, position, rows, columns)` on rectangles that cover a nest of `size` elements,
/// each of which has this cost. `position` counts the elements before the rectangle. None has more than `most`.
template <std::size_t arrays, class Visit>
void for_each_part(const Call& call, const LoopNest<arrays>& nest, Index size, Cost cost, const Visit& visit,
                   Index most = std::numeric_limits<Index>::max()) {
  constexpr Index item = 256;
  call.parallel_for(ceil_div(size, item), {cost.operations * item}, [&](Index first_item, Index last_item) {
    const Index width = nest.columns.size;
    for (Index first = first_item * item, last = std::min(last_item * item, size); first < last;) {
      const Index column = first % width;
      const Index row = first / width % nest.rows.size;
      auto offsets = nest.block_start(first / width / nest.rows.size);
      for (std::size_t i = 0; i < arrays; ++i)
        offsets[i] += row * nest.rows.strides[i] + column * nest.columns.strides[i];
      const Index room = std::min(last - first, most);
      const Index columns = std::min(width - column, room);
      const Index rows = columns < width ? 1 : std::min(nest.rows.size - row, room / width);
      visit(offsets, first, rows, columns);
      first += rows * columns;
    }
  });
}

/// A binary loop over operands of any rank, broadcast to the shape of output 0.
class BroadcastLoop {
 public:
  BroadcastLoop(const Binding& op, BinaryLoop loop, const Dims& x, const Dims& y, float parameter = 0);

  void operator()(const Call& call, const void* x, const void* y, void* z) const {
    if (is_large_ || !nest_.outer.empty()) return in_parts(call, x, y, z);
    BinaryBlock block = block_;
    block.x = x;
    block.y = y;
    block.z = z;
    loop_(block);
  }

 private:
  static constexpr Cost cost{2 * Cost::of_moving_an_element};

  void in_parts(const Call& call, const void* x, const void* y, void* z) const;

  BinaryLoop loop_;
  LoopNest<2> nest_;
  Index size_;
  BinaryBlock block_;
  std::size_t input_bytes_;
  std::size_t output_bytes_;
  bool is_large_;
};

using OperandCheck = void (*)(const void* values, Index count);

inline BroadcastLoop::BroadcastLoop(const Binding& op, BinaryLoop loop, const Dims& x, const Dims& y, float parameter)
    : loop_(loop),
      nest_(op.output_shape().dims(),
            {broadcast_strides(x, op.output_shape().rank()), broadcast_strides(y, op.output_shape().rank())}),
      size_(op.output_shape().size()),
      block_{.rows = nest_.rows.size,
             .columns = nest_.columns.size,
             .x_row_stride = nest_.rows.strides[0],
             .y_row_stride = nest_.rows.strides[1],
             .x_moves = nest_.columns.strides[0] != 0,
             .y_moves = nest_.columns.strides[1] != 0,
             .parameter = parameter},
      input_bytes_(size_of(op.dtype(0))),
      output_bytes_(size_of(op.output_dtype())),
      is_large_(static_cast<double>(size_) * cost.operations >= Cost::worth_a_thread) {}

inline void BroadcastLoop::in_parts(const Call& call, const void* x, const void* y, void* z) const {
  for_each_part(call, nest_, size_, cost,
                [&](const LoopNest<2>::Offsets& at, Index position, Index rows, Index columns) {
                  BinaryBlock part = block_;
                  part.x = static_cast<const std::byte*>(x) + at[0] * input_bytes_;
                  part.y = static_cast<const std::byte*>(y) + at[1] * input_bytes_;
                  part.z = static_cast<std::byte*>(z) + position * output_bytes_;
                  part.rows = rows;
                  part.columns = columns;
                  loop_(part);
                });
}

/// The kernel of a binary op, whose input 1 is read as if it had `y_dims`.
inline Launch bind_binary(Binding& op, BinaryLoop loop, const Dims& y_dims, OperandCheck check_y = nullptr,
                          float parameter = 0) {
  op.may_overwrite(0);
  op.may_overwrite(1);
  op.count_operations(static_cast<double>(op.output_shape().size()));
  return [broadcast = BroadcastLoop(op, loop, op.shape(0).dims(), y_dims, parameter), check_y,
          y_size = op.shape(1).size()](const Call& call) {
    if (check_y != nullptr) check_y(call.input(1), y_size);
    broadcast(call, call.input(0), call.input(1), call.output());
  };
}

}  // namespace runnel::detail
