#pragma once

// Kernels need IEEE arithmetic, with one rounding for each operation, also where a host's file compiles them with the
// host's flags. The flags that a pragma can undo are undone, and the others are refused.

// Code between these two does not fuse a * b + c, which compilers otherwise do if the processor has FMA. Clang also
// forgets those parts of -ffast-math for which it defines no macro.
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

}  // namespace runnel::detail
