#pragma once

// The functions of elements as the CPU's formulas name them, with their loops.

#include <runnel/detail/kernels/formula.hpp>
#include <runnel/detail/kernels/vector_loops.hpp>

#include <concepts>

namespace runnel::detail {

template <class Op, class T>
concept HasVectorLoop = VectorFloat<T> && requires { Op::intrinsic; };

template <class Op>
inline constexpr bool computes_in_formulas = (Op::types - Formula::types).mask != Op::types.mask;

template <Intrinsic function, class T, class Loop>
Primitive intrinsic_primitive(Loop* loop, InstructionSet instructions, float parameter = 0) {
  Primitive primitive{function, Primitive::erased(loop), parameter, Primitive::erased(vector_chain<T>(instructions))};
  if constexpr (is_gate(function) && std::same_as<T, float>) {
    primitive.gate = Primitive::erased(vector_gate<function>(instructions));
  }
  return primitive;
}

/// Of an elementwise op, whose loop for `T` is given.
template <class Op, class T, class Loop>
Primitive primitive_of(Loop* loop, [[maybe_unused]] InstructionSet instructions, float parameter = 0) {
  if constexpr (HasVectorLoop<Op, T>) {
    return intrinsic_primitive<Op::intrinsic, T>(loop, instructions, parameter);
  } else {
    return {Op::name, Primitive::erased(loop), parameter};
  }
}

template <Intrinsic function, class T = float>
Primitive binary_primitive(InstructionSet instructions) {
  return intrinsic_primitive<function, T>(vector_binary<function, T>(instructions), instructions);
}

/// The float attribute that an op's `apply` takes, or 0 if it takes none.
template <class Op>
float parameter_of([[maybe_unused]] const NodeView& op) {
  if constexpr (std::derived_from<Op, HasParameter>) return op.attribute<float>(Op::parameter);
  return 0;
}

}  // namespace runnel::detail
