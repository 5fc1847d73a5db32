#pragma once

// Ops on the bits of integers.

#include <runnel/detail/ops/arithmetic.hpp>
#include <runnel/detail/ops/elementwise.hpp>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <type_traits>

namespace runnel {
namespace detail {

/// TensorFlow clamps the distance of a shift to those that C++ defines.
template <class T>
T shift_distance(T distance) {
  return std::clamp<T>(distance, 0, 8 * sizeof(T) - 1);
}

}  // namespace detail

namespace ops {

struct BitwiseAnd : detail::Binary<dtypes::integers> {
  static constexpr std::string_view name = "BitwiseAnd";
  template <class T>
  static T apply(T x, T y) {
    return static_cast<T>(x & y);
  }
};

struct BitwiseOr : detail::Binary<dtypes::integers> {
  static constexpr std::string_view name = "BitwiseOr";
  template <class T>
  static T apply(T x, T y) {
    return static_cast<T>(x | y);
  }
};

struct BitwiseXor : detail::Binary<dtypes::integers> {
  static constexpr std::string_view name = "BitwiseXor";
  template <class T>
  static T apply(T x, T y) {
    return static_cast<T>(x ^ y);
  }
};

struct LeftShift : detail::Binary<dtypes::integers> {
  static constexpr std::string_view name = "LeftShift";
  template <class T>
  static T apply(T x, T y) {
    return static_cast<T>(detail::wrapping(x) << detail::shift_distance(y));
  }
};

struct RightShift : detail::Binary<dtypes::integers> {
  static constexpr std::string_view name = "RightShift";
  template <class T>
  static T apply(T x, T y) {
    return static_cast<T>(x >> detail::shift_distance(y));
  }
};

struct Invert : detail::Unary<dtypes::integers> {
  static constexpr std::string_view name = "Invert";
  template <class T>
  static T apply(T x) {
    return static_cast<T>(~x);
  }
};

struct PopulationCount : detail::Unary<dtypes::integers> {
  static constexpr std::string_view name = "PopulationCount";
  static constexpr std::string_view signature = "x: T -> y: uint8";
  template <class T>
  static std::uint8_t apply(T x) {
    return static_cast<std::uint8_t>(std::popcount(static_cast<std::make_unsigned_t<T>>(x)));
  }
};

}  // namespace ops

namespace detail {
using BitwiseOps = OpList<ops::BitwiseAnd, ops::BitwiseOr, ops::BitwiseXor, ops::LeftShift, ops::RightShift,
                          ops::Invert, ops::PopulationCount>;
}  // namespace detail
}  // namespace runnel
