#pragma once

// Kernels need IEEE arithmetic, with one rounding for each operation, also where a host's file compiles them with the
// host's flags. The flags that a pragma can undo are undone, and the others are refused.

// Code between these two does not fuse a * b + c, which compilers otherwise do if the processor has FMA. Clang also
// forgets such parts of -ffast-math as -freciprocal-math.
#if defined(__clang__)
#define RUNNEL_BEGIN_STRICT_MATH _Pragma("float_control(precise, on, push)") _Pragma("clang fp contract(off)")
#define RUNNEL_END_STRICT_MATH _Pragma("float_control(pop)")
#elif defined(__FP_FAST_FMAF) && defined(__OPTIMIZE__) && !defined(__CUDACC__)
#define RUNNEL_BEGIN_STRICT_MATH _Pragma("GCC push_options") _Pragma("GCC optimize(\"fp-contract=off\")")
#define RUNNEL_END_STRICT_MATH _Pragma("GCC pop_options")
#else
#define RUNNEL_BEGIN_STRICT_MATH
#define RUNNEL_END_STRICT_MATH
#endif

namespace runnel::detail {

/// Whether this source file has -ffast-math, or a part of it. It is not `inline`, so each file has its own.
#if __FINITE_MATH_ONLY__ || defined(__FAST_MATH__) || defined(__ASSOCIATIVE_MATH__) || defined(__RECIPROCAL_MATH__) || \
    defined(__NO_SIGNED_ZEROS__) || (defined(__GCC_IEC_559) && __GCC_IEC_559 > 0 && __GCC_IEC_559_COMPLEX == 0)
constexpr bool has_fast_math = true;
#else
constexpr bool has_fast_math = false;
#endif

#ifdef __clang__
// Clang reports the call only if it cannot throw.
[[gnu::error(
    "With a part of -ffast-math, Runnel's kernels would give wrong results. Compile this file with -fno-fast-math.")]]
void report_fast_math() noexcept;
#endif

/// Stops the compiler at the parts of -ffast-math that `has_fast_math` misses, since Clang has no macro for them. They
/// show in that its optimiser knows a fact about a number of which it can know nothing.
[[gnu::always_inline]] inline void refuse_parts_of_fast_math() {
#ifdef __clang__
  const volatile float unknown = 0;
  const float x = unknown;
  const bool is_nan = x != x;
  const bool is_infinite = x == __builtin_bit_cast(float, 0x7f800000U);
  const bool loses_sign = __builtin_bit_cast(unsigned, x + 0.0F) != __builtin_bit_cast(unsigned, x);
  if (__builtin_constant_p(is_nan) || __builtin_constant_p(is_infinite) || __builtin_constant_p(loses_sign)) {
    report_fast_math();
  }
#endif
}

}  // namespace runnel::detail
