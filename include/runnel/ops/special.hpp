#pragma once

// The rarer elementwise functions of real and complex numbers.

#include <runnel/detail/ops/elementwise.hpp>
#include <runnel/ops/unary.hpp>

#include <cmath>
#include <complex>
#include <limits>
#include <numbers>

namespace runnel {
namespace detail {

inline double digamma(double x) {
  if (x == 0) return -std::numeric_limits<double>::infinity();
  double sum = 0;
  if (x < 0) {
    if (x == std::floor(x)) return std::numeric_limits<double>::quiet_NaN();
    sum = -std::numbers::pi / std::tan(std::numbers::pi * (x - std::round(x)));
    x = 1 - x;
  }
  // The reciprocals are added as one fraction, which takes a single division.
  double numerator = 0;
  double denominator = 1;
  for (; x < 10; ++x) {
    numerator = numerator * x + denominator;
    denominator *= x;
  }
  const double inverse = 1 / x;
  // The asymptotic series, whose coefficients are B(2n) / 2n.
  double series = 0;
  for (const double term : {1. / 12, -691. / 32760, 1. / 132, -1. / 240, 1. / 252, -1. / 120, 1. / 12}) {
    series = (series + term) * (inverse * inverse);
  }
  return sum - numerator / denominator + std::log(x) - 0.5 * inverse - series;
}

}  // namespace detail

namespace ops {

struct Acos : detail::Unary<dtypes::inexact>, detail::HasIntrinsic<detail::Intrinsic::acos> {
  static constexpr std::string_view name = "Acos";
  template <class T>
  static constexpr T apply(T x) {
    return std::acos(x);
  }
  static void gradient(auto& op) { op.pass(0, -op.dy() * conj(rsqrt(1 - square(op.input())))); }
};

struct Acosh : detail::Unary<dtypes::inexact> {
  static constexpr std::string_view name = "Acosh";
  template <class T>
  static constexpr T apply(T x) {
    return std::acosh(x);
  }
  static void gradient(auto& op) { op.pass(0, op.dy() / conj(op.make("Sinh", {op.output()}))); }
};

struct Asin : detail::Unary<dtypes::inexact>, detail::HasIntrinsic<detail::Intrinsic::asin> {
  static constexpr std::string_view name = "Asin";
  template <class T>
  static constexpr T apply(T x) {
    return std::asin(x);
  }
  static void gradient(auto& op) { op.pass(0, op.dy() * conj(rsqrt(1 - square(op.input())))); }
};

struct Asinh : detail::Unary<dtypes::inexact> {
  static constexpr std::string_view name = "Asinh";
  template <class T>
  static constexpr T apply(T x) {
    return std::asinh(x);
  }
  static void gradient(auto& op) { op.pass(0, op.dy() / conj(op.make("Cosh", {op.output()}))); }
};

struct Atanh : detail::Unary<dtypes::inexact>, detail::HasIntrinsic<detail::Intrinsic::atanh> {
  static constexpr std::string_view name = "Atanh";
  template <class T>
  static constexpr T apply(T x) {
    return std::atanh(x);
  }
  static void gradient(auto& op) { op.pass(0, op.dy() / conj(1 - square(op.input()))); }
};

struct Cosh : detail::Unary<dtypes::inexact>, detail::HasIntrinsic<detail::Intrinsic::cosh> {
  static constexpr std::string_view name = "Cosh";
  template <class T>
  static constexpr T apply(T x) {
    return std::cosh(x);
  }
  static void gradient(auto& op) { op.pass(0, op.dy() * conj(op.make("Sinh", {op.input()}))); }
};

struct Sinh : detail::Unary<dtypes::inexact>, detail::HasIntrinsic<detail::Intrinsic::sinh> {
  static constexpr std::string_view name = "Sinh";
  template <class T>
  static constexpr T apply(T x) {
    return std::sinh(x);
  }
  static void gradient(auto& op) { op.pass(0, op.dy() * conj(op.make("Cosh", {op.input()}))); }
};

struct Inv : Reciprocal {
  static constexpr std::string_view name = "Inv";
};

struct Lgamma : detail::Unary<dtypes::floats> {
  static constexpr std::string_view name = "Lgamma";
  template <class T>
  static T apply(T x) {
    int sign = 0;  // std::lgamma would write it to a global
    return static_cast<T>(::lgamma_r(x, &sign));
  }
  static void gradient(auto& op) { op.pass(0, op.dy() * op.make("Digamma", {op.input()})); }
};

struct Digamma : detail::Unary<dtypes::floats> {
  static constexpr std::string_view name = "Digamma";
  template <class T>
  static T apply(T x) {
    return static_cast<T>(detail::digamma(x));
  }
  static void gradient(auto& op) { op.pass(0, op.dy() * op.make("Polygamma", {1, op.input()})); }
};

struct Xlogy : detail::Binary<dtypes::inexact>, detail::HasIntrinsic<detail::Intrinsic::xlogy> {
  static constexpr std::string_view name = "Xlogy";
  template <class T>
  static constexpr T apply(T x, T y) {
    return x == T{} ? x : x * std::log(y);
  }
  static void gradient(auto& op) {
    const auto x = op.input(0);
    const auto y = op.input(1);
    op.pass_summed(0, op.dy() * where(equal(x, 0), 0, conj(log(y))));
    op.pass_summed(1, op.dy() * conj(op.make("Xdivy", {x, y})));
  }
};

struct Xlog1py : detail::Binary<dtypes::inexact>, detail::HasIntrinsic<detail::Intrinsic::xlog1py> {
  static constexpr std::string_view name = "Xlog1py";
  template <class T>
  static constexpr T apply(T x, T y) {
    return x == T{} ? x : x * Log1p::apply(y);
  }
  static void gradient(auto& op) {
    const auto x = op.input(0);
    const auto y = op.input(1);
    op.pass_summed(0, op.dy() * where(equal(x, 0), 0, conj(op.make("Log1p", {y}))));
    op.pass_summed(1, op.dy() * conj(op.make("Xdivy", {x, y + 1})));
  }
};

struct Xdivy : detail::Binary<dtypes::inexact>, detail::HasIntrinsic<detail::Intrinsic::xdivy> {
  static constexpr std::string_view name = "Xdivy";
  template <class T>
  static constexpr T apply(T x, T y) {
    return x == T{} ? x : x / y;
  }
  static void gradient(auto& op) {
    const auto x = op.input(0);
    const auto y = op.input(1);
    op.pass_summed(0, op.dy() * where(equal(x, 0), 0, 1 / conj(y)));
    op.pass_summed(1, op.dy() * conj(op.make("Xdivy", {-x, square(y)})));
  }
};

struct ApproximateEqual {
  static constexpr std::string_view name = "ApproximateEqual";
  static constexpr std::string_view signature = "x: T, y: T -> z: bool";
  static constexpr DTypeSet types = dtypes::floats;
  static Attributes defaults() { return {{"tolerance", 1e-5F}}; }
  static void infer(Inference& op) { op.set_output(detail::merge_shapes(op.shape(0), op.shape(1))); }
};

}  // namespace ops

namespace detail {
using SpecialOps = OpList<ops::Acos, ops::Acosh, ops::Asin, ops::Asinh, ops::Atanh, ops::Cosh, ops::Sinh, ops::Inv,
                          ops::Lgamma, ops::Digamma, ops::Xlogy, ops::Xlog1py, ops::Xdivy, ops::ApproximateEqual>;
}  // namespace detail
}  // namespace runnel
