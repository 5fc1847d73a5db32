#pragma once

// Compiles the vector loops for each instruction set of the build. Only Highway's headers are used: its own dispatch is
// global state, and here the device holds the choice.
//
// The loops are of three kinds, in units that build side by side. A file says which it wants by defining
// RUNNEL_VECTOR_LAYERS, RUNNEL_VECTOR_ELEMENTWISE or RUNNEL_VECTOR_QUANTIZED. Highway can be set up only once in a
// file, so one that has several kinds defines them all first.

#include "built_sets.hpp"
#include "series.hpp"

#include <runnel/core/shape.hpp>
#include <runnel/detail/kernels/prefetch.hpp>

#ifdef RUNNEL_VECTOR_ELEMENTWISE
#include "chain.hpp"

#include <runnel/detail/kernels/row_loops.hpp>
#include <runnel/detail/kernels/vector_loops.hpp>
#include <runnel/ops/activation.hpp>
#include <runnel/ops/cast.hpp>
#endif

#ifdef RUNNEL_VECTOR_QUANTIZED
#include "portable_quantized.hpp"
#endif

#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <concepts>
#include <cstdint>
#include <cstring>
#include <limits>
#include <numbers>
#include <tuple>
#include <type_traits>
#include <utility>

namespace runnel::detail {
enum class VectorUnit : std::uint8_t { layers, elementwise, quantized };
}  // namespace runnel::detail

#define RUNNEL_UNROLL _Pragma("GCC unroll 32")

// The loops need a vector's length at compile time, and no instructions for cryptography or half precision.
#define HWY_COMPILE_ALL_ATTAINABLE
#define HWY_DISABLED_TARGETS (HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
#define HWY_DISABLE_PCLMUL_AES
#define HWY_DISABLE_F16C

// Highway finds the file from its own folder, so the path must start on the include path: in a checkout, or an install.
#if __has_include(<runnel/../../detail/vector/target.inl>)
#define HWY_TARGET_INCLUDE "runnel/../../detail/vector/target.inl"
#else
#define HWY_TARGET_INCLUDE "runnel/compiled/vector/target.inl"
#endif

#include <hwy/foreach_target.h>

#include "target.inl"

#undef RUNNEL_UNROLL

namespace runnel::detail {

/// Calls `visit(set, loops)` for each instruction set of the build, the fastest first. The loops are templates or
/// inline, so the compiler generates no code for a set that is not visited.
template <VectorUnit unit = VectorUnit::layers, class Visit>
void for_each_built_set(const Visit& visit) {
  using enum InstructionSet;
#if HWY_TARGETS & HWY_AVX3
  if constexpr (is_built(avx512)) visit(avx512, N_AVX3::LoopsOf<unit>());
#endif
#if HWY_TARGETS & HWY_AVX2
  if constexpr (is_built(avx2)) visit(avx2, N_AVX2::LoopsOf<unit>());
#endif
#if HWY_TARGETS & HWY_SSE4
  if constexpr (is_built(sse4)) visit(sse4, N_SSE4::LoopsOf<unit>());
#endif
  if constexpr (is_built(architecture_sets.back()))
    visit(architecture_sets.back(), HWY_STATIC_DISPATCH(LoopsOf) < unit>());
}

template <class Loop, VectorUnit unit = VectorUnit::layers, class Pick>
Loop pick_loop(InstructionSet instructions, const Pick& pick) {
  Loop loop{};
  for_each_built_set<unit>([&, wanted = set_to_run(instructions)](InstructionSet set, auto loops) {
    if (set == wanted) loop = pick(loops);
  });
  return loop;
}

}  // namespace runnel::detail
