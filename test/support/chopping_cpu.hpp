#pragma once

#include <runnel/devices/cpu.hpp>

#include <algorithm>

namespace runnel::test {

/// Runs a loop backwards, in ranges of uneven lengths.
struct ChoppingCpu {
  static constexpr bool only_waits = true;

  InstructionSet instructions;

  InstructionSet instruction_set() const { return instructions; }
  void parallel_for(Index count, Cost /*cost*/, RangeBody body) const {
    for (Index last = count, length = 1; last > 0; last -= length, length = length * 5 % 47) {
      body(std::max<Index>(last - length, 0), last);
    }
  }
};

}  // namespace runnel::test
