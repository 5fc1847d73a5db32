#pragma once

// The instruction sets that this build compiles the vector loops for. RUNNEL_INSTRUCTION_SETS, if it is defined, lists
// them as enumerators of `InstructionSet`, with commas.

#include <runnel/devices/instruction_set.hpp>

#include <algorithm>
#include <array>

namespace runnel::detail {

/// All that this architecture has, the fastest first. The last needs no more than the compiler's own flags.
#if defined(__x86_64__)
inline constexpr std::array architecture_sets = {InstructionSet::avx512, InstructionSet::avx2, InstructionSet::sse4,
                                                 InstructionSet::baseline};
#elif defined(__aarch64__)
inline constexpr std::array architecture_sets = {InstructionSet::neon};
#else
inline constexpr std::array architecture_sets = {InstructionSet::baseline};
#endif

constexpr bool is_built(InstructionSet set) {
  const bool is_of_architecture = std::ranges::count(architecture_sets, set) > 0;
#ifdef RUNNEL_INSTRUCTION_SETS
  using enum InstructionSet;
  return is_of_architecture && std::ranges::any_of(std::array{RUNNEL_INSTRUCTION_SETS}, [set](InstructionSet chosen) {
           return (chosen == baseline ? architecture_sets.back() : chosen) == set;
         });
#else
  return is_of_architecture;
#endif
}

static_assert(std::ranges::any_of(architecture_sets, is_built),
              "RUNNEL_INSTRUCTION_SETS names no instruction set of this architecture. Add one, or `baseline`.");

/// The set whose loops run when this one is asked for. A device only asks for one that is built, but `baseline` is also
/// the default where there is no device. If the build left that out, the most portable set that can run here stands in.
inline InstructionSet set_to_run(InstructionSet wanted) {
  return is_built(wanted) ? wanted : supported_instruction_sets().back();
}

}  // namespace runnel::detail
