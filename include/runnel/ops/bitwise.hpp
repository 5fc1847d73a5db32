#pragma once

// Ops on the bits of integers.

#include <runnel/detail/ops/arithmetic.hpp>
#include <runnel/detail/ops/elementwise.hpp>

#include <algorithm>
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
    // Without -mpopcnt, std::popcount is a call for each element. This sums ever wider fields, and vectorises.
    using Word = std::conditional_t<sizeof(T) == 8, std::uint64_t, std::uint32_t>;
    constexpr Word ones = ~Word{0};
    Word sums = static_cast<std::make_unsigned_t<T>>(x);
    sums -= (sums >> 1U) & (ones / 3);
    sums = (sums & (ones / 5)) + ((sums >> 2U) & (ones / 5));
    sums = (sums + (sums >> 4U)) & (ones / 17);
    return static_cast<std::uint8_t>((sums * (ones / 255)) >> (8 * sizeof(Word) - 8));
  }
};

}  // namespace ops

namespace detail {
using BitwiseOps = OpList<ops::BitwiseAnd, ops::BitwiseOr, ops::BitwiseXor, ops::LeftShift, ops::RightShift,
                          ops::Invert, ops::PopulationCount>;
}  // namespace detail
}  // namespace runnel
