#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace runnel {

/// The vector instructions that a CPU device uses. The library holds loops for each, so a program needs
/// no `-march`; RUNNEL_INSTRUCTION_SETS leaves some out of a build.
enum class InstructionSet : std::uint8_t {
  baseline,  ///< whatever the compiler's flags allow everywhere
  sse4,
  avx2,
  avx512,
  neon,
};

std::string_view to_string(InstructionSet instructions);

/// Those of this build that this processor can run, the fastest first. Fails with Unavailable if there are none.
std::vector<InstructionSet> supported_instruction_sets();

}  // namespace runnel
