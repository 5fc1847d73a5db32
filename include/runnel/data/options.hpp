#pragma once

#include <runnel/core/shape.hpp>
#include <runnel/core/tensor.hpp>

#include <cstdint>

namespace runnel::data {

/// What becomes of a last batch that is short.
enum class Remainder : std::uint8_t { keep, drop };

/// As a number of calls or of elements: as many as suit the pool.
inline constexpr Index automatic = -1;

/// How a padded batch fills up one component of its elements.
struct Padding {
  /// The shape of a row. An unknown dimension is that of the largest element in the batch.
  PartialShape shape = PartialShape::unknown();
  /// A scalar of the component's dtype. Without one, it is zero or the empty string.
  Tensor value{};
};

/// Which elements make up each window.
struct Windows {
  Index size = 1;
  /// From the first element of one window to that of the next.
  Index shift = size;
  /// From one element of a window to the next.
  Index stride = 1;
  /// What becomes of the windows that the end cuts short.
  Remainder remainder = Remainder::keep;
};

}  // namespace runnel::data
