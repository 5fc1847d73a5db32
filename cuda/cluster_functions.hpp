#pragma once

// The pieces of CUDA source from which clusters are made. NVRTC has no standard library, and so cannot include the
// ops' own `apply`. An op that is missing here has its own kernel all the same, and is only left out of clusters.

#include <runnel/detail/kernels/formula.hpp>

#include <string_view>
#include <utility>

namespace runnel::detail::nvidia {

/// The start of every kernel's source. It must come after the definitions of `Index` and `threads`.
inline constexpr std::string_view cluster_prelude = R"(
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
  if constexpr (threads > 32) {
    __shared__ T of_warp[threads / 32];
    if (threadIdx.x % 32 == 0) of_warp[threadIdx.x / 32] = x;
    __syncthreads();
    x = of_warp[0];
    for (int warp = 1; warp < threads / 32; ++warp) x = combine(x, of_warp[warp]);
    __syncthreads();
  }
  return x;
}
)";

/// An expression in `x` and `y`, which is the second operand or the parameter. It is empty if there is none.
constexpr std::string_view expression_of(Intrinsic function) {
  using enum Intrinsic;
  switch (function) {
    case relu: return "x < 0 ? 0 : x";
    case relu6: return "x > 6 ? 6 : x < 0 ? 0 : x";
    case leaky_relu: return "x > 0 ? x : x * y";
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
