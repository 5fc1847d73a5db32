#pragma once

// A few numbers that Eigen's FFT takes for one, so that it transforms as many lines at once in vector registers.

#include <runnel/core/shape.hpp>

#include <cmath>
#include <complex>
#include <concepts>

namespace runnel::detail {

template <class T, Index count>
struct FftLanes {
  // It is aligned only as its elements are, so that it can lie in any array of them.
  using Vector [[gnu::vector_size(count * sizeof(T)), gnu::aligned(sizeof(T)), gnu::may_alias]] = T;
  using Complex = std::complex<FftLanes>;

  Vector values;

  FftLanes() = default;
  template <class Number>
    requires std::is_arithmetic_v<Number>
  constexpr FftLanes(Number each) : values(Vector{} + static_cast<T>(each)) {}

  FftLanes& operator+=(FftLanes other) { return values += other.values, *this; }
  FftLanes& operator-=(FftLanes other) { return values -= other.values, *this; }
  FftLanes& operator*=(FftLanes other) { return values *= other.values, *this; }
  friend FftLanes operator+(FftLanes x, FftLanes y) { return x += y; }
  friend FftLanes operator-(FftLanes x, FftLanes y) { return x -= y; }
  friend FftLanes operator*(FftLanes x, FftLanes y) { return x *= y; }
  friend FftLanes operator/(FftLanes x, FftLanes y) { return x.values /= y.values, x; }
  friend FftLanes operator-(FftLanes x) { return x.values = -x.values, x; }

  /// Unlike the standard product, it does not search for infinities.
  friend Complex operator*(const Complex& x, const Complex& y) {
    return {x.real() * y.real() - x.imag() * y.imag(), x.real() * y.imag() + x.imag() * y.real()};
  }

  // Eigen calls these only for its tables, in which all lanes are equal. Eigen 3.4 needs only acos and exp.
  friend FftLanes sin(FftLanes x) { return std::sin(x.values[0]); }
  friend FftLanes cos(FftLanes x) { return std::cos(x.values[0]); }
  friend FftLanes acos(FftLanes x) { return std::acos(x.values[0]); }
  friend Complex exp(const Complex& x) {
    const std::complex<double> power = std::exp(std::complex<double>(x.real().values[0], x.imag().values[0]));
    return {power.real(), power.imag()};
  }
};

}  // namespace runnel::detail
