#pragma once

// Finds the elementwise loops of one instruction set. A file compiles those that it instantiates.

#define RUNNEL_VECTOR_ELEMENTWISE
#include "targets.hpp"

namespace runnel::detail {

template <class Loop, class Pick>
Loop pick_elementwise(InstructionSet instructions, const Pick& pick) {
  return pick_loop<Loop, VectorUnit::elementwise>(instructions, pick);
}

template <class Loop, auto function, class T>
Loop find_float_loop(InstructionSet instructions) {
  return pick_elementwise<Loop>(instructions, []<class Loops>(Loops) {
    if constexpr (std::same_as<Loop, UnaryLoop>) {
      return Loops::template unary<function, T>;
    } else if constexpr (std::same_as<Loop, BinaryLoop>) {
      return Loops::template binary<function, T>;
    } else if constexpr (std::same_as<decltype(function), RowFunction>) {
      return Loops::template rows<function, T>;
    } else {
      return Loops::template columns<function, T>;
    }
  });
}

template <class Loop, auto function>
Loop FloatLoops<Loop, function>::float32(InstructionSet instructions) {
  return find_float_loop<Loop, function, float>(instructions);
}

template <class Loop, auto function>
Loop FloatLoops<Loop, function>::float64(InstructionSet instructions) {
  return find_float_loop<Loop, function, double>(instructions);
}

}  // namespace runnel::detail
