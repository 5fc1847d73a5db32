#pragma once

#include <runnel/core/shape.hpp>
#include <runnel/detail/kernels/vector_loops.hpp>

#include <cstddef>
#include <cstdint>

namespace runnel::detail {

/// Where the part of an array that a block of a cluster works on lies.
struct BlockArray {
  std::byte* start;
  Index row_stride;  // in elements
};

/// Columns of one of a block's arrays.
struct Columns {
  std::int32_t first = 0;
  std::uint8_t array = 0;
  bool moves = true;  // else the first stands for all
  std::uint8_t element_bytes = 0;

  template <class T>
  T* in(const BlockArray* arrays, Index row) const {
    return static_cast<T*>(static_cast<void*>(arrays[array].start)) + row * arrays[array].row_stride + first;
  }
  std::byte* start(const BlockArray* arrays) const { return arrays[array].start + Index{first} * element_bytes; }
  Index row_stride(const BlockArray* arrays) const { return arrays[array].row_stride; }
};

/// One step of a chain of cheap functions, whose running value stays in vector registers.
struct Link {
  /// The running value is the first argument, or the second where the name says `flipped`.
  enum class Action : std::uint8_t {
    load,
    store,
    add,
    multiply,
    subtract,
    subtract_flipped,
    divide,
    divide_flipped,
    maximum,
    maximum_flipped,
    minimum,
    minimum_flipped,
    squared_difference,
    abs,
    negate,
    square,
    relu,
    relu6,
    store_and_end,
  };
  /// So many of the first are found soonest.
  static constexpr int common_actions = 4;

  Action action = Action::load;
  Columns operand{};
};

/// The constants of `(x * factor) * (function(y * slope) + offset)`. Each default changes no number, not even -0.
struct GateConstants {
  float factor = 1;
  float slope = 1;
  float offset = -0.0F;

  bool are_defaults() const { return factor == 1 && slope == 1 && offset == 0; }
};

/// The operands of that expression, which is a swish, a GELU or a gate of a recurrent cell. It stays in registers, and
/// rounds as its ops do.
struct GateBlock {
  BinaryBlock operands;  // both move
  GateConstants constants;
};

}  // namespace runnel::detail
