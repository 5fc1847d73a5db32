#pragma once

// What a processor can do, as separate bits. Extensions do not form a ladder: a processor may have AVX-VNNI without
// AVX-512, or AVX-512 without its bfloat16 instructions.

#include <runnel/devices/instruction_set.hpp>

#include <cstdint>
#include <initializer_list>

namespace runnel::detail {

enum class CpuFeature : std::uint8_t {
  ssse3,
  sse4_1,
  sse4_2,
  avx2,
  fma,
  bmi,
  bmi2,
  f16c,
  avx_vnni,
  avx512_f,
  avx512_vl,
  avx512_dq,
  avx512_bw,
  avx512_vnni,
  avx512_vbmi,
  /// AVX-512 BF16, where it is faster than float32. Intel's processors have it too, but take twice as long with it.
  avx512_fast_bf16,
  neon,
  neon_dotprod,
  neon_bf16,
};

class CpuFeatures {
 public:
  constexpr CpuFeatures() = default;
  constexpr CpuFeatures(std::initializer_list<CpuFeature> features) {
    for (const CpuFeature feature : features) bits_ |= std::uint64_t{1} << static_cast<unsigned>(feature);
  }

  constexpr bool has_all(CpuFeatures wanted) const { return (bits_ & wanted.bits_) == wanted.bits_; }

  friend constexpr CpuFeatures operator|(CpuFeatures left, CpuFeatures right) {
    left.bits_ |= right.bits_;
    return left;
  }
  friend constexpr CpuFeatures operator&(CpuFeatures left, CpuFeatures right) {
    left.bits_ &= right.bits_;
    return left;
  }

 private:
  std::uint64_t bits_ = 0;
};

/// What the loops of an instruction set need, beyond the compiler's own flags.
constexpr CpuFeatures required_features(InstructionSet set) {
  using enum CpuFeature;
  switch (set) {
    case InstructionSet::sse4: return {ssse3, sse4_1, sse4_2};
    case InstructionSet::avx2: return required_features(InstructionSet::sse4) | CpuFeatures{avx2, fma, bmi, bmi2, f16c};
    case InstructionSet::avx512:
      return required_features(InstructionSet::avx2) | CpuFeatures{avx512_f, avx512_vl, avx512_dq, avx512_bw};
    case InstructionSet::neon: return {neon};
    default: return {};
  }
}

/// What a device that keeps to an instruction set may use if the processor has it: that set, and the extensions that
/// work on vectors of its width or less.
constexpr CpuFeatures allowed_features(InstructionSet set) {
  using enum CpuFeature;
  switch (set) {
    case InstructionSet::avx2: return required_features(set) | CpuFeatures{avx_vnni};
    case InstructionSet::avx512:
      return required_features(set) | allowed_features(InstructionSet::avx2) |
             CpuFeatures{avx512_vnni, avx512_vbmi, avx512_fast_bf16};
    case InstructionSet::neon: return {neon, neon_dotprod, neon_bf16};
    default: return required_features(set);
  }
}

/// The features of the processor that this program runs on.
CpuFeatures processor_features();

/// What the kernels of a device with this instruction set can use here.
CpuFeatures usable_features(InstructionSet set);

}  // namespace runnel::detail
