#pragma once

#include <runnel/detail/kernels/broadcast.hpp>
#include <runnel/detail/kernels/half_elementwise.hpp>
#include <runnel/detail/kernels/primitives.hpp>
#include <runnel/detail/kernels/widest.hpp>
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
    Result* z = static_cast<Result*>(block.z) + row * (count + block.z_row_gap);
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
  if constexpr (HasVectorLoop<Op, T>) {
    return vector_binary<Op::intrinsic, T>(instructions);
  } else if constexpr ((OneOf<T, std::int32_t, std::int64_t> && !std::derived_from<Op, ChecksIntegers>) ||
                       (Complex<T> && HasIntrinsicAmong<Op, Intrinsic::multiply>)) {
    return widest<&scalar_binary<Op, T>>(instructions);
  } else {
    return &scalar_binary<Op, T>;
  }
}

/// Of a node that combines its inputs with a binary op, for those of `types` that a formula can have.
template <class Op, DTypeSet types>
Formula binary_formula(const Inference& op, InstructionSet instructions) {
  return Formula::for_dtype<types>(op.dtype(0), [&]<class T>() {
    return Formula::of_fold(op,
                            primitive_of<Op, T>(binary_loop<Op, T>(instructions), instructions, parameter_of<Op>(op)));
  });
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
struct Kernel<Op, Cpu>
    : detail::ActsAsEpilogueIf<detail::HasIntrinsicAmong<Op, detail::Intrinsic::add, detail::Intrinsic::subtract,
                                                         detail::Intrinsic::multiply>>,
      detail::HasFormulaIf<detail::computes_in_formulas<Op>> {
  using passes = detail::PassList<detail::FuseClusters, detail::FuseSizedClusters>;

  template <DTypeSet types = Op::types>
  static Launch bind(Binding& op) {
    if constexpr (std::derived_from<Op, detail::AnswersWhenShapesClash>) {
      if (!detail::try_broadcast(op.shape(0), op.shape(1))) {
        return [](const Call& call) { *call.output<bool>() = Op::if_shapes_clash; };
      }
    }
    const auto bind_type = [&]<class T>() {
      return detail::bind_binary(op, detail::binary_loop<Op, T>(op.instruction_set()), op.shape(1).dims(), check<T>());
    };
    if constexpr (std::derived_from<Op, detail::TakesHalves>) {
      return dispatch<types, Launch>(op.dtype(0), bind_type);
    } else {
      if constexpr (types.contains(DType::float16)) {
        if (dtypes::halves.contains(op.dtype(0)))
          return detail::bind_binary_on_halves(op, detail::binary_loop<Op, float>(op.instruction_set()),
                                               op.shape(1).dims());
      }
      return op.dispatch<types - dtypes::halves>(bind_type);
    }
  }

  static std::optional<detail::Epilogue> as_epilogue(Inference& op, int input, InstructionSet /*instructions*/) {
    return detail::arithmetic_epilogue(op, input, Op::intrinsic);
  }

  template <DTypeSet types = Op::types>
  static detail::Formula formula(Inference& op, InstructionSet instructions) {
    if constexpr (std::derived_from<Op, detail::AnswersWhenShapesClash>) {
      if (!detail::try_broadcast(op.shape(0), op.shape(1))) return {};
    }
    return detail::binary_formula<Op, types>(op, instructions);
  }

 private:
  template <class T>
  static detail::OperandCheck check() {
    if constexpr (std::integral<T> && std::derived_from<Op, detail::ChecksIntegers>) {
      return [](const void* values, Index count) {
        std::for_each_n(static_cast<const T*>(values), count, [](T y) { Op::check_integer(y); });
      };
    }
    return nullptr;
  }
};

}  // namespace runnel
