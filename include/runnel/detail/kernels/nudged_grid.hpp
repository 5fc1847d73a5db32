#pragma once

#include <runnel/detail/kernels/measure_loops.hpp>
#include <runnel/detail/ops/arithmetic.hpp>

#include <cmath>

namespace runnel::detail {

/// The values of a FakeQuant op, one for each integer from `first` to `last`. They are evenly spaced, and moved so that
/// 0 is one of them. The order of the operations is TensorFlow's, since a last bit can move a result by a whole step.
inline GridRounding<float> nudged_grid(float min, float max, float first, float last) {
  if (min == 0 && max == 0) return {0, 0, 0, 0, true};
  const float step = (max - min) / (last - first);
  const float per_unit = (last - first) / (max - min);
  const float zero = std::round(smaller(larger(first - min / step, first), last));
  const float low = (first - zero) * step;
  return {low, (last - zero) * step, per_unit, step, true, low, std::floor(-low * per_unit + 0.5F)};
}

}  // namespace runnel::detail
