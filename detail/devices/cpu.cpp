#include <runnel/devices/cpu.hpp>

#include <algorithm>
#include <vector>

namespace runnel::detail {

InstructionSet fastest_instruction_set() { return supported_instruction_sets().front(); }

InstructionSet require_supported(InstructionSet instructions) {
  const std::vector<InstructionSet> supported = supported_instruction_sets();
  if (std::ranges::find(supported, instructions) == supported.end()) {
    fail(Code::unavailable, "this processor cannot run {}; it has {}", instructions, supported);
  }
  return instructions;
}

}  // namespace runnel::detail
