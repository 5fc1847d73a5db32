#pragma once

// The pieces of CUDA source from which clusters are made. NVRTC has no standard library, and so cannot include the
// ops' own `apply`. An op that is missing here has its own kernel all the same, and is only left out of clusters.

#include <runnel/detail/kernels/formula.hpp>

#include <string_view>
#include <utility>

namespace runnel::detail::nvidia {

/// The start of every kernel's source. All terms are floats, and a boolean one is 0 or 1.
inline constexpr std::string_view cluster_prelude = R"(
struct Half { unsigned short bits; };
struct BFloat16 { unsigned short bits; };

#ifdef __CUDA_ARCH__
__device__ float from_half_bits(unsigned short bits) {
  float x;
  asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(bits));
  return x;
}
__device__ unsigned short half_bits(float x) {
  unsigned short bits;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(x));
  return bits;
}
#endif

__device__ float load(float x) { return x; }
__device__ float load(bool x) { return x; }
__device__ float load(Half x) { return from_half_bits(x.bits); }
__device__ float load(BFloat16 x) { return __uint_as_float(static_cast<unsigned>(x.bits) << 16); }

__device__ void store(float& to, float x) { to = x; }
__device__ void store(bool& to, float x) { to = x != 0; }
__device__ void store(Half& to, float x) { to.bits = half_bits(x); }
__device__ void store(BFloat16& to, float x) {
  const unsigned word = __float_as_uint(x);
  to.bits = (x != x ? word | 0x400000u : word + 0x7fffu + ((word >> 16) & 1u)) >> 16;
}

template <class T>
__device__ float rounded(float x) {
  T stored;
  store(stored, x);
  return load(stored);
}

struct Sum {
  template <class T>
  __device__ T operator()(T x, T y) const { return x + y; }
};
struct Max {
  __device__ float operator()(float x, float y) const { return x < y || y != y ? y : x; }
};
struct Min {
  __device__ float operator()(float x, float y) const { return y < x || y != y ? y : x; }
};

// All threads of the block call this together, and get the same total.
template <class T, class Combine>
__device__ T across_row(T x, Combine combine) {
  for (int step = 16; step > 0; step /= 2) x = combine(x, __shfl_xor_sync(0xffffffffu, x, step));
  if (blockDim.x > 32) {
    __shared__ T of_warp[32];
    if (threadIdx.x % 32 == 0) of_warp[threadIdx.x / 32] = x;
    __syncthreads();
    x = of_warp[0];
    for (unsigned warp = 1; warp < blockDim.x / 32; ++warp) x = combine(x, of_warp[warp]);
    __syncthreads();
  }
  return x;
}
)";

/// The names of the two functions that round a float32 term as if it were stored in half precision.
inline constexpr std::string_view float16_rounding = "_RoundToFloat16";
inline constexpr std::string_view bfloat16_rounding = "_RoundToBFloat16";

/// An expression in the operands `x` and `y`, and in `z`, which is a parameter or a condition. It is empty if there is
/// none.
constexpr std::string_view expression_of(Intrinsic function) {
  using enum Intrinsic;
  switch (function) {
    case relu: return "x < 0 ? 0 : x";
    case relu6: return "x > 6 ? 6 : x < 0 ? 0 : x";
    case leaky_relu: return "x > 0 ? x : x * z";
    case elu: return "x < 0 ? expm1f(x) : x";
    case selu: return "x < 0 ? 1.7580993408473768f * expm1f(x) : 1.0507009873554805f * x";
    case sigmoid: return "1 / (1 + expf(-x))";
    case tanh: return "tanhf(x)";
    case softplus: return "(x < 0 ? 0 : x) + log1pf(expf(-fabsf(x)))";
    case softsign: return "x / (fabsf(x) + 1)";
    case exp: return "expf(x)";
    case log: return "logf(x)";
    case erf: return "erff(x)";
    case erfc: return "erfcf(x)";
    case sqrt: return "sqrtf(x)";
    case rsqrt: return "1 / sqrtf(x)";
    case abs: return "fabsf(x)";
    case negate: return "-x";
    case square: return "x * x";
    case add: return "x + y";
    case subtract: return "x - y";
    case multiply: return "x * y";
    case divide: return "x / y";
    case maximum: return "Max()(x, y)";
    case minimum: return "Min()(x, y)";
    case squared_difference: return "(x - y) * (x - y)";
    case relu_gradient: return "x * (y > 0)";
    case relu6_gradient: return "x * (y > 0 && y < 6)";
    case leaky_relu_gradient: return "x * (y > 0 ? 1 : z)";
    case elu_gradient: return "x * ((y < 0 ? y : 0) + 1)";
    case selu_gradient: return "x * (y < 0 ? y + 1.7580993408473768f : 1.0507009873554805f)";
    case softplus_gradient: return "x / (expf(-y) + 1)";
    case softsign_gradient: return "x / ((fabsf(y) + 1) * (fabsf(y) + 1))";
    case tanh_gradient: return "y * (1 - x * x)";
    case sigmoid_gradient: return "y * x * (1 - x)";
    case sqrt_gradient: return "0.5f * y / x";
    case rsqrt_gradient: return "-0.5f * (y * x) * (x * x)";
    case reciprocal_gradient: return "-y * x * x";
    case equal: return "x == y";
    case not_equal: return "x != y";
    case less: return "x < y";
    case less_equal: return "x <= y";
    case greater: return "x > y";
    case greater_equal: return "x >= y";
    case acos: return "acosf(x)";
    case asin: return "asinf(x)";
    case atan: return "atanf(x)";
    case atan2: return "atan2f(x, y)";
    case atanh: return "atanhf(x)";
    case ceil: return "ceilf(x)";
    case cos: return "cosf(x)";
    case cosh: return "coshf(x)";
    case expm1: return "expm1f(x)";
    case floor: return "floorf(x)";
    case log1p: return "log1pf(x)";
    case mod: return "fmodf(x, y)";
    case pow: return "powf(x, y)";
    case reciprocal: return "1 / x";
    case round: return "rintf(x)";
    case sign: return "x != x ? x : (x > 0) - (x < 0)";
    case sin: return "sinf(x)";
    case sinh: return "sinhf(x)";
    case tan: return "tanf(x)";
    case xdivy: return "x == 0 ? x : x / y";
    case xlog1py: return "x == 0 ? x : x * log1pf(y)";
    case xlogy: return "x == 0 ? x : x * logf(y)";
    case multiply_no_nan: return "y == 0 ? 0 : x * y";
    case divide_no_nan: return "y == 0 ? 0 : x / y";
    case truncate_divide: return "truncf(x / y)";
    case floor_divide: return "floorf(x / y)";
    case floor_mod: return "fmodf(x, y) != 0 && (fmodf(x, y) < 0) != (y < 0) ? fmodf(x, y) + y : fmodf(x, y)";
    default: return {};
  }
}

/// The expression of the op with that name, or an empty one if there is none.
constexpr std::string_view expression_of(std::string_view op) {
  constexpr std::pair<std::string_view, std::string_view> expressions[] = {
      {"Acosh", "acoshf(x)"},
      {"Asinh", "asinhf(x)"},
      {"Cast", "x"},
      {"LogicalAnd", "x != 0 && y != 0"},
      {"LogicalNot", "x == 0"},
      {"LogicalOr", "x != 0 || y != 0"},
      {"Select", "z != 0 ? x : y"},
      {float16_rounding, "rounded<Half>(x)"},
      {bfloat16_rounding, "rounded<BFloat16>(x)"},
  };
  for (const auto& [name, expression] : expressions) {
    if (name == op) return expression;
  }
  return {};
}

/// It is empty if there is none, as for every function of whole rows.
inline std::string_view expression_of(const Primitive& function) {
  if (const auto* intrinsic = std::get_if<Intrinsic>(&function.name)) return expression_of(*intrinsic);
  if (const auto* op = std::get_if<std::string_view>(&function.name)) return expression_of(*op);
  return {};
}

}  // namespace runnel::detail::nvidia
