#pragma once

#include <runnel/core/tensor.hpp>

#include <optional>
#include <string>

namespace runnel::cli {

/// How far a tensor lies from the one that was expected.
struct Difference {
  bool is_tolerated = true;
  std::string text;

  /// Floats of any two dtypes are compared by their largest error, over the largest finite size that is expected. That
  /// may be at most the tolerance, which by default follows from the narrower dtype. All else must be equal, and a NaN
  /// equals a NaN.
  static Difference between(const Tensor& got, const Tensor& expected, std::optional<double> tolerance);
};

}  // namespace runnel::cli
