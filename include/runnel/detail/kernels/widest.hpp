#pragma once

// Plain loops that the compiler vectorises by itself, compiled a second time for AVX2. The x86-64 baseline lacks the
// comparisons, minima and shifts of many integers, and its vectors are half as wide. FMA is left out, so both versions
// give the same bits.

#include <runnel/devices/instruction_set.hpp>

#include <concepts>
#include <cstdint>

namespace runnel::detail {

#ifdef __x86_64__
template <auto loop, class... Arguments>
[[gnu::target("avx2"), gnu::flatten]] void with_avx2(Arguments... arguments) {
  loop(arguments...);
}
#endif

/// The version of a function for this instruction set.
template <auto loop>
decltype(loop) widest([[maybe_unused]] InstructionSet instructions) {
#ifdef __x86_64__
  if (instructions == InstructionSet::avx2 || instructions == InstructionSet::avx512) return &with_avx2<loop>;
#endif
  return loop;
}

template <class Loop>
void invoke_loop(const Loop& loop) {
  loop();
}

/// Calls the version of a lambda for this instruction set.
template <class Loop>
void run_widest(InstructionSet instructions, const Loop& loop) {
  widest<&invoke_loop<Loop>>(instructions)(loop);
}

/// The same in a kernel for many types. Only for the commonest is the second version worth its size.
template <bool is_common, class Loop>
void run_widest_if([[maybe_unused]] InstructionSet instructions, const Loop& loop) {
  if constexpr (is_common) {
    run_widest(instructions, loop);
  } else {
    loop();
  }
}

template <class T, class Loop>
void run_widest_for(InstructionSet instructions, const Loop& loop) {
  run_widest_if<std::same_as<T, float> || std::same_as<T, double> || std::same_as<T, std::int32_t> ||
                std::same_as<T, std::int64_t>>(instructions, loop);
}

}  // namespace runnel::detail
