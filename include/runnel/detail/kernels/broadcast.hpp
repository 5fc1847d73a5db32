#pragma once

#include <runnel/detail/core/loop_nest.hpp>
#include <runnel/detail/kernels/vector_loops.hpp>
#include <runnel/kernels/binding.hpp>

#include <cstddef>

namespace runnel::detail {

/// A binary loop over operands of any rank, broadcast to the shape of output 0.
class BroadcastLoop {
 public:
  BroadcastLoop(const Binding& op, BinaryLoop loop, const Dims& x, const Dims& y);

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

/// The kernel of a binary op, whose input 1 is read as if it had `y_dims`.
Launch bind_binary(Binding& op, BinaryLoop loop, const Dims& y_dims, OperandCheck check_y = nullptr);

}  // namespace runnel::detail
