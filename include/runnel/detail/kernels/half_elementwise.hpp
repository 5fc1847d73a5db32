#pragma once

// Elementwise ops on float16 and bfloat16. They run the float32 loop on one block at a time, so that the widened
// numbers never leave the nearest cache.

#include <runnel/detail/kernels/broadcast.hpp>
#include <runnel/detail/kernels/vector_loops.hpp>
#include <runnel/kernels/binding.hpp>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>

namespace runnel::detail {

/// Converts blocks of a node's inputs, which are all of one half-precision type, and of its output.
class HalfBlocks {
 public:
  static constexpr Index size = 1024;
  struct alignas(Buffer::alignment) Floats : std::array<float, size> {};

  explicit HalfBlocks(const Binding& op) : output_bytes_(size_of(op.output_dtype())) {
    dispatch<dtypes::halves>(op.dtype(0), [&]<class T>() {
      widen_ = vector_cast<float, T>(op.instruction_set());
      if (op.output_dtype() == dtype_of<T>) narrow_ = vector_cast<T, float>(op.instruction_set());
    });
  }

  /// Reads a rectangle of an input, and writes it densely.
  void widen(const std::uint16_t* from, Index rows, Index columns, Index row_stride, Floats& to) const {
    if (row_stride == columns) columns *= std::exchange(rows, 1);
    widen_({from, to.data(), columns, 0, rows, row_stride, columns});
  }

  /// Has `compute(to)` write `count` results, and stores them from this position of the output on.
  template <class Compute>
  void store(const Call& call, Index position, Index count, const Compute& compute) const {
    void* const output = call.output<std::byte>() + position * output_bytes_;
    if (narrow_ == nullptr) return compute(output);
    Floats results;
    compute(results.data());
    narrow_({results.data(), output, count});
  }

 private:
  UnaryLoop widen_ = nullptr;
  UnaryLoop narrow_ = nullptr;  // null for a predicate
  std::size_t output_bytes_;
};

inline Launch bind_unary_on_halves(Binding& op, UnaryLoop loop, float parameter) {
  op.may_overwrite(0);
  op.count_operations(static_cast<double>(op.shape(0).size()));
  return [=, blocks = HalfBlocks(op), size = op.shape(0).size()](const Call& call) {
    call.parallel_for(size, {4 * Cost::of_moving_an_element}, [&](Index first, Index last) {
      for (HalfBlocks::Floats x; first < last; first += HalfBlocks::size) {
        const Index count = std::min(HalfBlocks::size, last - first);
        blocks.widen(call.input<std::uint16_t>(0) + first, 1, count, count, x);
        blocks.store(call, first, count, [&](void* y) { loop({x.data(), y, count, parameter}); });
      }
    });
  };
}

/// Input 1 is read as if it had `y_dims`.
inline Launch bind_binary_on_halves(Binding& op, BinaryLoop loop, const Dims& y_dims) {
  const Shape shape = op.output_shape();
  const LoopNest<2> nest(
      shape.dims(), {broadcast_strides(op.shape(0).dims(), shape.rank()), broadcast_strides(y_dims, shape.rank())});
  op.may_overwrite(0);
  op.may_overwrite(1);
  op.count_operations(static_cast<double>(shape.size()));
  return [=, blocks = HalfBlocks(op), size = shape.size()](const Call& call) {
    const LoopNest<2>::Offsets& down = nest.rows.strides;
    const LoopNest<2>::Offsets& along = nest.columns.strides;
    const auto compute = [&](LoopNest<2>::Offsets at, Index position, Index rows, Index columns) {
      std::array<HalfBlocks::Floats, 2> operands;
      const std::array widths{along[0] != 0 ? columns : 1, along[1] != 0 ? columns : 1};
      for (const int i : {0, 1})
        blocks.widen(call.input<std::uint16_t>(i) + at[i], down[i] != 0 ? rows : 1, widths[i], down[i], operands[i]);
      blocks.store(call, position, rows * columns, [&](void* z) {
        loop({operands[0].data(), operands[1].data(), z, rows, columns, down[0] != 0 ? widths[0] : 0,
              down[1] != 0 ? widths[1] : 0, along[0] != 0, along[1] != 0});
      });
    };
    for_each_part(call, nest, size, {4 * Cost::of_moving_an_element}, compute, HalfBlocks::size);
  };
}

}  // namespace runnel::detail
