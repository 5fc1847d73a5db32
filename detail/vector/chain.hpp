#pragma once

#include <runnel/core/shape.hpp>
#include <runnel/devices/instruction_set.hpp>

#include <cstdint>

namespace runnel::detail {

/// Where the part of an array that a block of a cluster works on lies.
struct BlockArray {
  float* start;
  Index row_stride;
};

/// Columns of one of a block's arrays.
struct Columns {
  std::int32_t first = 0;
  std::uint8_t array = 0;
  bool moves = true;  // else the first stands for all

  float* in(const BlockArray* arrays, Index row = 0) const {
    return arrays[array].start + row * arrays[array].row_stride + first;
  }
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

/// The first link must load.
using ChainLoop = void (*)(const Link* links, const BlockArray* arrays, Index rows, Index columns);

ChainLoop vector_chain(InstructionSet instructions);

}  // namespace runnel::detail
