#include <runnel/core/error.hpp>
#include <runnel/detail/devices/cpu_features.hpp>
#include <runnel/devices/instruction_set.hpp>

#include "built_sets.hpp"

#if defined(__aarch64__) && defined(__linux__)
#include <asm/hwcap.h>
#include <sys/auxv.h>
#endif

namespace runnel {
namespace detail {

CpuFeatures processor_features() {
  using enum CpuFeature;
  CpuFeatures features;
  [[maybe_unused]] const auto add = [&features](CpuFeature feature, bool is_present) {
    if (is_present) features = features | CpuFeatures{feature};
  };
#if defined(__x86_64__)
  // These also check that the operating system saves the wide registers.
  __builtin_cpu_init();
  add(ssse3, __builtin_cpu_supports("ssse3"));
  add(sse4_1, __builtin_cpu_supports("sse4.1"));
  add(sse4_2, __builtin_cpu_supports("sse4.2"));
  add(avx2, __builtin_cpu_supports("avx2"));
  add(fma, __builtin_cpu_supports("fma"));
  add(bmi, __builtin_cpu_supports("bmi"));
  add(bmi2, __builtin_cpu_supports("bmi2"));
  add(avx512_f, __builtin_cpu_supports("avx512f"));
  add(avx512_vl, __builtin_cpu_supports("avx512vl"));
  add(avx512_dq, __builtin_cpu_supports("avx512dq"));
  add(avx512_bw, __builtin_cpu_supports("avx512bw"));
  add(avx512_vnni, __builtin_cpu_supports("avx512vnni"));
  add(avx512_vbmi, __builtin_cpu_supports("avx512vbmi"));
  add(avx512_fast_bf16, __builtin_cpu_supports("avx512bf16") && __builtin_cpu_is("amd"));
#if !defined(__clang__) || __clang_major__ >= 19  // an older Clang does not know these names
  add(f16c, __builtin_cpu_supports("f16c"));
  add(avx_vnni, __builtin_cpu_supports("avxvnni"));
#else
  add(f16c, __builtin_cpu_supports("avx2"));  // every processor with AVX2 has it
#endif
#elif defined(__aarch64__)
  add(neon, true);
#ifdef HWCAP2_BF16
  add(neon_dotprod, (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0);
  add(neon_bf16, (getauxval(AT_HWCAP2) & HWCAP2_BF16) != 0);
#endif
#endif
  return features;
}

CpuFeatures usable_features(InstructionSet set) { return processor_features() & allowed_features(set_to_run(set)); }

}  // namespace detail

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
  const detail::CpuFeatures features = detail::processor_features();
  std::vector<InstructionSet> supported;
  std::vector<InstructionSet> too_new;
  for (const InstructionSet set : detail::architecture_sets) {
    if (detail::is_built(set)) (features.has_all(detail::required_features(set)) ? supported : too_new).push_back(set);
  }
  if (supported.empty()) {
    fail(Code::unavailable,
         "this build of Runnel has only the instruction sets {}, which this processor lacks; build it with baseline "
         "among RUNNEL_INSTRUCTION_SETS",
         too_new);
  }
  return supported;
}

}  // namespace runnel
