#pragma once

#include <runnel/core/loop_nest.hpp>
#include <runnel/kernels/cpu/vector_loops.hpp>
#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/binary.hpp>
#include <runnel/ops/comparison.hpp>

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <optional>

namespace runnel {
namespace detail {

template <class Op, class T>
void scalar_binary(const BinaryBlock& block) {
  using Result = decltype(Op::apply(std::declval<T>(), std::declval<T>()));
  const Index count = block.columns;
  for (Index row = 0; row < block.rows; ++row) {
    const T* x = static_cast<const T*>(block.x) + row * block.x_row_stride;
    const T* y = static_cast<const T*>(block.y) + row * block.y_row_stride;
    Result* z = static_cast<Result*>(block.z) + row * count;
    if (block.x_moves && block.y_moves) {
      for (Index i = 0; i < count; ++i) z[i] = Op::apply(x[i], y[i]);
    } else if (block.x_moves) {
      std::transform(x, x + count, z, [fixed = *y](const T& moving) { return Op::apply(moving, fixed); });
    } else {
      std::transform(y, y + count, z, [fixed = *x](const T& moving) { return Op::apply(fixed, moving); });
    }
  }
}

template <class Op, class T>
BinaryLoop binary_loop([[maybe_unused]] InstructionSet instructions) {
  if constexpr (std::same_as<T, float> && requires { Op::intrinsic; }) {
    return vector_binary<Op::intrinsic>(instructions);
  } else {
    return &scalar_binary<Op, T>;
  }
}

/// A binary loop over operands of any rank, broadcast to the shape of output 0.
class BroadcastLoop {
 public:
  BroadcastLoop(const Binding& op, BinaryLoop loop, const Dims& x, const Dims& y)
      : BroadcastLoop(loop, op.output_shape().dims(), x, y, size_of(op.dtype(0)), size_of(op.output_dtype())) {}

  void operator()(const void* x, const void* y, void* z) const {
    BinaryBlock block = block_;
    for (Index i = 0; i < blocks_; ++i) {
      const auto [x_start, y_start] = nest_.block_start(i);
      block.x = static_cast<const std::byte*>(x) + x_start * input_bytes_;
      block.y = static_cast<const std::byte*>(y) + y_start * input_bytes_;
      block.z = static_cast<std::byte*>(z) + i * block.rows * block.columns * output_bytes_;
      loop_(block);
    }
  }

 private:
  BroadcastLoop(BinaryLoop loop, const Dims& z, const Dims& x, const Dims& y, std::size_t input_bytes,
                std::size_t output_bytes)
      : loop_(loop),
        nest_(z, {broadcast_strides(x, z.size()), broadcast_strides(y, z.size())}),
        blocks_(nest_.blocks()),
        block_{.rows = nest_.rows.size,
               .columns = nest_.columns.size,
               .x_row_stride = nest_.rows.strides[0],
               .y_row_stride = nest_.rows.strides[1],
               .x_moves = nest_.columns.strides[0] != 0,
               .y_moves = nest_.columns.strides[1] != 0},
        input_bytes_(input_bytes),
        output_bytes_(output_bytes) {}

  BinaryLoop loop_;
  LoopNest<2> nest_;
  Index blocks_;
  BinaryBlock block_;
  std::size_t input_bytes_;
  std::size_t output_bytes_;
};

using OperandCheck = void (*)(const void* values, Index count);

inline Launch bind_binary(Binding& op, BinaryLoop loop, const Dims& y_dims, OperandCheck check_y = nullptr) {
  op.may_overwrite(0);
  op.may_overwrite(1);
  return [broadcast = BroadcastLoop(op, loop, op.shape(0).dims(), y_dims), check_y,
          y_size = op.shape(1).size()](const Call& call) {
    if (check_y != nullptr) check_y(call.input(1), y_size);
    broadcast(call.input(0), call.input(1), call.output());
  };
}

/// Adding, subtracting or multiplying as an epilogue of the operand `input`.
inline std::optional<Epilogue> arithmetic_epilogue(Inference& op, int input, Intrinsic operation) {
  const int other = 1 - input;
  std::optional<std::vector<float>> values = channel_values(op, other, input);
  if (!values) {
    // Unknown dimensions compare equal only where they are proven so.
    if (operation == Intrinsic::add && op.shape(0) == op.shape(1)) return Epilogue{.residual = other};
    return std::nullopt;
  }
  if (operation == Intrinsic::multiply) return Epilogue{.scale = *std::move(values)};
  if (operation == Intrinsic::subtract) {
    if (input == 1) return Epilogue{.scale = std::vector(values->size(), -1.0F), .shift = *values};
    for (float& value : *values) value = -value;
  }
  return Epilogue{.shift = *std::move(values)};
}

}  // namespace detail

template <std::derived_from<detail::BinaryOp> Op>
struct Kernel<Op, Cpu> {
  static Launch bind(Binding& op) {
    if constexpr (requires { Op::if_shapes_clash; }) {
      if (!detail::try_broadcast(op.shape(0), op.shape(1))) {
        return [](const Call& call) { *call.output<bool>() = Op::if_shapes_clash; };
      }
    }
    const auto bind_type = [&]<class T>() {
      return detail::bind_binary(op, detail::binary_loop<Op, T>(op.instruction_set()), op.shape(1).dims(), check<T>());
    };
    if constexpr (requires { Op::takes_halves; }) {
      return dispatch<Op::types, Launch>(op.dtype(0), bind_type);
    } else {
      return op.dispatch<Op::types>(bind_type);
    }
  }

  static std::optional<detail::Epilogue> as_epilogue(Inference& op, int input, InstructionSet /*instructions*/)
    requires(Op::intrinsic == detail::Intrinsic::add || Op::intrinsic == detail::Intrinsic::subtract ||
             Op::intrinsic == detail::Intrinsic::multiply)
  {
    return detail::arithmetic_epilogue(op, input, Op::intrinsic);
  }

 private:
  template <class T>
  static detail::OperandCheck check() {
    if constexpr (std::integral<T> && requires { Op::check_integer(T{}); }) {
      return [](const void* values, Index count) {
        std::for_each_n(static_cast<const T*>(values), count, [](T y) { Op::check_integer(y); });
      };
    }
    return nullptr;
  }
};

}  // namespace runnel
