#pragma once

// Transforms a constant 3x3 filter for Winograd's convolution, once for all the sessions of a model.

#include <runnel/core/tensor.hpp>
#include <runnel/detail/kernels/panel_layout.hpp>
#include <runnel/detail/kernels/winograd_tiles.hpp>
#include <runnel/kernels/binding.hpp>

#include <algorithm>
#include <array>
#include <cfenv>
#include <vector>

namespace runnel::detail {

/// The method rounds differently, and is slower than the direct form in a narrow type.
inline bool allows_winograd(const Binding& op) {
  const NarrowGemm* narrow = internals(op).environment().narrow_gemm;
  return op.optimizes() && (narrow == nullptr || !narrow->computes_narrow);
}

using TapFactors = std::array<float, winograd_taps>;

/// For each point along one axis, the factors of the three taps.
inline std::vector<TapFactors> winograd_factors(Index side) {
  if (side == 2) return {{-1, 0, 0}, {0.5F, 0.5F, 0.5F}, {0.5F, -0.5F, 0.5F}, {0, 0, 1}};
  constexpr double a = winograd_near;
  constexpr double b = winograd_far;
  const auto at = [](double x, double divisor) {
    return TapFactors{static_cast<float>(1 / divisor), static_cast<float>(x / divisor),
                      static_cast<float>(x * x / divisor)};
  };
  constexpr double near = 2 * a * a * (a * a - b * b);
  constexpr double far = 2 * b * b * (b * b - a * a);
  return {at(0, a * a * b * b), at(a, near), at(-a, near), at(b, far), at(-b, far), {0, 0, 1}};
}

/// While it lives, this thread rounds to nearest and keeps subnormal numbers, whatever the host has chosen.
class DefaultFloatingPointMode {
 public:
  DefaultFloatingPointMode() {
    std::fegetenv(&saved_);
    std::fesetenv(FE_DFL_ENV);
  }
  DefaultFloatingPointMode(const DefaultFloatingPointMode&) = delete;
  DefaultFloatingPointMode(DefaultFloatingPointMode&&) = delete;
  DefaultFloatingPointMode& operator=(const DefaultFloatingPointMode&) = delete;
  DefaultFloatingPointMode& operator=(DefaultFloatingPointMode&&) = delete;
  ~DefaultFloatingPointMode() { std::fesetenv(&saved_); }

 private:
  std::fenv_t saved_{};
};

/// Replaces a matrix for each tap by one for each point, in `count` elements from `matrices` on. The matrices lie
/// `stride` apart.
template <Index most>
void taps_to_points(float* matrices, Index stride, Index count, const std::vector<TapFactors>& factors) {
  using Three = std::array<std::array<float, most>, winograd_taps>;
  const auto combine = [count](const Three& from, TapFactors by, float* sums) {
    for (Index i = 0; i < count; ++i) sums[i] = by[0] * from[0][i] + by[1] * from[1][i] + by[2] * from[2][i];
  };
  std::array<Three, winograd_taps> columns;
  for (Index tap = 0; tap < winograd_taps * winograd_taps; ++tap) {
    std::copy_n(matrices + tap * stride, count, columns[tap % winograd_taps][tap / winograd_taps].begin());
  }
  Index point = 0;
  for (const TapFactors& vertical : factors) {
    Three line;
    for (Index x = 0; x < winograd_taps; ++x) combine(columns[x], vertical, line[x].data());
    for (const TapFactors& horizontal : factors) combine(line, horizontal, matrices + point++ * stride);
  }
}

/// A 3x3 filter as a matrix of this layout for each point of a tile of this side. Rounding makes that irreversible, so
/// the model keeps the filter too.
inline Tensor transform_winograd_filter(const float* filter, const PanelLayout& layout, Index side) {
  const DefaultFloatingPointMode mode;  // the result must not depend on which session's thread comes first
  const Index size = layout.size();
  Tensor points = Tensor::uninitialized(DType::float32, {winograd_points(side), size});
  float* const matrices = points.mutable_values<float>().data();
  for (Index tap = 0; tap < winograd_taps * winograd_taps; ++tap) {
    layout.pack(filter + tap * layout.depth() * layout.columns(), {.input = 1, .depth_stride = layout.columns()},
                {0, layout.panels()}, matrices + tap * size);
  }
  constexpr Index chunk = 256;
  const std::vector<TapFactors> factors = winograd_factors(side);
  for (Index first = 0; first < size; first += chunk) {
    taps_to_points<chunk>(matrices + first, size, std::min(chunk, size - first), factors);
  }
  return points;
}

}  // namespace runnel::detail
