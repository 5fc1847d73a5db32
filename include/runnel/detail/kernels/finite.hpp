#pragma once

#include <runnel/core/dtype.hpp>

#include <concepts>
#include <limits>

namespace runnel::detail {

/// The highest finite value of the dtype `stored`, which is computed as `T`.
template <class T>
T highest_finite([[maybe_unused]] DType stored) {
  if constexpr (std::same_as<T, float>) {
    if (stored == DType::float16) return 0x1.ffcp15F;
    if (stored == DType::bfloat16) return 0x1.fep127F;
  }
  return std::numeric_limits<T>::max();
}

template <class T>
T lowest_finite([[maybe_unused]] DType stored) {
  if constexpr (std::floating_point<T>) return -highest_finite<T>(stored);
  return std::numeric_limits<T>::lowest();
}

}  // namespace runnel::detail
