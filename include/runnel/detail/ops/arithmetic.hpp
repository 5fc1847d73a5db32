#pragma once

// Scalar arithmetic as TensorFlow does it: integers wrap around, and NaN wins every comparison for an extreme.

#include <runnel/core/dtype.hpp>

#include <cmath>
#include <concepts>
#include <limits>
#include <type_traits>

namespace runnel::detail {

/// The value, converted to a type in which overflow wraps around instead of being undefined.
template <class T>
constexpr auto wrapping(const T& value) {
  if constexpr (std::integral<T>) {
    return static_cast<std::make_unsigned_t<std::common_type_t<T, unsigned>>>(value);
  } else {
    return value;
  }
}

template <class T>
constexpr T plus(const T& x, const T& y) {
  return static_cast<T>(wrapping(x) + wrapping(y));
}

template <class T>
constexpr T minus(T x, T y) {
  return static_cast<T>(wrapping(x) - wrapping(y));
}

template <class T>
constexpr T times(T x, T y) {
  if constexpr (Complex<T>) {
    // As TensorFlow's vectors do. The product of std::complex repairs infinities, in a branch that cannot be
    // vectorised.
    return {x.real() * y.real() - x.imag() * y.imag(), x.real() * y.imag() + x.imag() * y.real()};
  } else {
    return static_cast<T>(wrapping(x) * wrapping(y));
  }
}

template <class T>
constexpr T negated(T x) {
  return static_cast<T>(-wrapping(x));
}

/// The type in which arithmetic on `T` is done: `float` for the half-precision types, and else `T` itself.
template <class T>
using Computed = std::conditional_t<HalfPrecision<T>, float, T>;

/// The nearest number that a `T` can hold, for the steps whose rounding shows in the result.
template <class T>
constexpr Computed<T> rounded_to(Computed<T> x) {
  return static_cast<Computed<T>>(static_cast<T>(x));
}

/// `x / y`, which rounds integers toward zero. Division by -1 is handled apart, since it would trap for the lowest
/// integer.
template <class T>
constexpr T quotient(T x, T y) {
  if constexpr (std::signed_integral<T>) {
    if (y == -1) return negated(x);
  }
  return static_cast<T>(x / y);
}

// Runnel uses these three in place of std::isnan, std::isinf and std::isfinite. In an unoptimised program, the linker
// could take those from a host's file that has -ffast-math, where they return a constant.

template <class T>
constexpr bool is_nan(T x) {
  return x != x;  // NOLINT(misc-redundant-expression): unlike std::isnan, it takes integers and vectorises
}

template <std::floating_point T>
constexpr bool is_infinite(T x) {
  return std::abs(x) == std::numeric_limits<T>::infinity();
}

template <std::floating_point T>
constexpr bool is_finite(T x) {
  return std::abs(x) < std::numeric_limits<T>::infinity();
}

template <class T>
constexpr bool is_negative(T x) {
  if constexpr (std::is_signed_v<T>) return x < 0;
  return false;
}

template <class T>
constexpr T larger(T x, T y) {
  const T ordered = x < y ? y : x;
  return is_nan(y) ? y : ordered;
}

template <class T>
constexpr T smaller(T x, T y) {
  const T ordered = y < x ? y : x;
  return is_nan(y) ? y : ordered;
}

}  // namespace runnel::detail
