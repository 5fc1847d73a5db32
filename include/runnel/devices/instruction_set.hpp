#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace runnel {

/// The vector instructions that a CPU device uses. All are compiled in, so a program needs no `-march`.
enum class InstructionSet : std::uint8_t {
  baseline,  ///< whatever the compiler's flags allow everywhere
  sse4,
  avx2,
  avx512,
  neon,
};

std::string_view to_string(InstructionSet instructions);

/// Those that this processor can run, the fastest first.
std::vector<InstructionSet> supported_instruction_sets();

}  // namespace runnel
