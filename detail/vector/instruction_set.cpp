#include <runnel/devices/instruction_set.hpp>

namespace runnel {

std::string_view to_string(InstructionSet instructions) {
  switch (instructions) {
    case InstructionSet::sse4: return "sse4";
    case InstructionSet::avx2: return "avx2";
    case InstructionSet::avx512: return "avx512";
    case InstructionSet::neon: return "neon";
    default: return "baseline";
  }
}

std::vector<InstructionSet> supported_instruction_sets() {
#ifdef __aarch64__
  return {InstructionSet::neon};  // which is the baseline there
#else
  std::vector<InstructionSet> sets;
#ifdef __x86_64__
  // These also check that the operating system saves the wide registers.
  __builtin_cpu_init();
  const bool sse4 =
      __builtin_cpu_supports("ssse3") && __builtin_cpu_supports("sse4.1") && __builtin_cpu_supports("sse4.2");
  const bool avx2 = sse4 && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                    __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2");
  const bool avx512 = avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
                      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw");
  if (avx512) sets.push_back(InstructionSet::avx512);
  if (avx2) sets.push_back(InstructionSet::avx2);
  if (sse4) sets.push_back(InstructionSet::sse4);
#endif
  sets.push_back(InstructionSet::baseline);
  return sets;
#endif
}

}  // namespace runnel
