#pragma once

// Functions of one element.

#include <runnel/detail/ops/arithmetic.hpp>
#include <runnel/detail/ops/elementwise.hpp>

#include <algorithm>
#include <cmath>
#include <complex>

#include <numbers>

namespace runnel {
namespace ops {

struct Abs : detail::Unary<detail::signed_reals>, detail::HasIntrinsic<detail::Intrinsic::abs> {
  static constexpr std::string_view name = "Abs";
  template <class T>
  static constexpr T apply(T x) {
    if constexpr (std::integral<T>) {
      return std::max(x, detail::negated(x));  // which, unlike a test of the sign, compilers do not make a branch
    } else {
      return std::abs(x);
    }
  }
  static void gradient(auto& op) { op.pass(0, op.dy() * op.make("Sign", {op.input()})); }
};

struct Neg : detail::Unary<detail::signed_numbers>, detail::HasIntrinsic<detail::Intrinsic::negate> {
  static constexpr std::string_view name = "Neg";
  template <class T>
  static constexpr T apply(T x) {
    return detail::negated(x);
  }
  static void gradient(auto& op) { op.pass(0, -op.dy()); }
};

struct Sign : detail::Unary<detail::signed_numbers>, detail::HasIntrinsic<detail::Intrinsic::sign> {
  static constexpr std::string_view name = "Sign";
  static constexpr bool stops_gradient = true;
  template <class T>
  static constexpr T apply(T x) {
    if constexpr (detail::Complex<T>) {
      return x == T{} ? x : x / std::abs(x);
    } else {
      return detail::is_nan(x) ? x : static_cast<T>(int{x > 0} - int{x < 0});
    }
  }
};

struct Square : detail::Unary<dtypes::numbers>, detail::HasIntrinsic<detail::Intrinsic::square> {
  static constexpr std::string_view name = "Square";
  template <class T>
  static constexpr T apply(T x) {
    return detail::times(x, x);
  }
  static void gradient(auto& op) { op.pass(0, op.dy() * (conj(op.input()) * 2)); }
};

struct Reciprocal : detail::Unary<dtypes::inexact>, detail::HasIntrinsic<detail::Intrinsic::reciprocal> {
  static constexpr std::string_view name = "Reciprocal";
  template <class T>
  static constexpr T apply(T x) {
    return T{1} / x;
  }
  static void gradient(auto& op) { op.pass(0, op.make("ReciprocalGrad", {op.output(), op.dy()})); }
};

struct Sqrt : detail::Unary<dtypes::inexact>, detail::HasIntrinsic<detail::Intrinsic::sqrt> {
  static constexpr std::string_view name = "Sqrt";
  template <class T>
  static constexpr T apply(T x) {
    return std::sqrt(x);
  }
  static void gradient(auto& op) { op.pass(0, op.make("SqrtGrad", {op.output(), op.dy()})); }
};

struct Rsqrt : detail::Unary<dtypes::inexact>, detail::HasIntrinsic<detail::Intrinsic::rsqrt> {
  static constexpr std::string_view name = "Rsqrt";
  template <class T>
  static constexpr T apply(T x) {
    return T{1} / std::sqrt(x);
  }
  static void gradient(auto& op) { op.pass(0, op.make("RsqrtGrad", {op.output(), op.dy()})); }
};

struct Exp : detail::Unary<dtypes::inexact>, detail::HasIntrinsic<detail::Intrinsic::exp> {
  static constexpr std::string_view name = "Exp";
  template <class T>
  static constexpr T apply(T x) {
    return std::exp(x);
  }
  static void gradient(auto& op) { op.pass(0, op.dy() * conj(op.output())); }
};

struct Expm1 : detail::Unary<dtypes::inexact>, detail::HasIntrinsic<detail::Intrinsic::expm1> {
  static constexpr std::string_view name = "Expm1";
  template <class T>
  static constexpr T apply(T x) {
    if constexpr (detail::Complex<T>) {
      // Subtracting 1 from the exponential would lose a small `x`.
      const auto half_sine = std::sin(x.imag() / 2);
      return {std::expm1(x.real()) * std::cos(x.imag()) - 2 * half_sine * half_sine, std::exp(x).imag()};
    } else {
      return std::expm1(x);
    }
  }
  static void gradient(auto& op) { op.pass(0, op.dy() * conj(exp(op.input()))); }
};

struct Log : detail::Unary<dtypes::inexact>, detail::HasIntrinsic<detail::Intrinsic::log> {
  static constexpr std::string_view name = "Log";
  template <class T>
  static constexpr T apply(T x) {
    return std::log(x);
  }
  static void gradient(auto& op) { op.pass(0, op.dy() / conj(op.input())); }
};

struct Log1p : detail::Unary<dtypes::inexact>, detail::HasIntrinsic<detail::Intrinsic::log1p> {
  static constexpr std::string_view name = "Log1p";
  template <class T>
  static constexpr T apply(T x) {
    if constexpr (detail::Complex<T>) {
      if (!(std::abs(x) < 0.5F)) return std::log(T{1} + x);
      // Adding 1 would lose a small `x`.
      return {std::log1p(2 * x.real() + std::norm(x)) / 2, std::arg(T{1} + x)};
    } else {
      return std::log1p(x);
    }
  }
  static void gradient(auto& op) { op.pass(0, op.dy() / (1 + conj(op.input()))); }
};

struct Sin : detail::Unary<dtypes::inexact>, detail::HasIntrinsic<detail::Intrinsic::sin> {
  static constexpr std::string_view name = "Sin";
  template <class T>
  static constexpr T apply(T x) {
    return std::sin(x);
  }
  static void gradient(auto& op) { op.pass(0, op.dy() * conj(cos(op.input()))); }
};

struct Cos : detail::Unary<dtypes::inexact>, detail::HasIntrinsic<detail::Intrinsic::cos> {
  static constexpr std::string_view name = "Cos";
  template <class T>
  static constexpr T apply(T x) {
    return std::cos(x);
  }
  static void gradient(auto& op) { op.pass(0, -op.dy() * conj(sin(op.input()))); }
};

struct Tan : detail::Unary<dtypes::inexact>, detail::HasIntrinsic<detail::Intrinsic::tan> {
  static constexpr std::string_view name = "Tan";
  template <class T>
  static constexpr T apply(T x) {
    return std::tan(x);
  }
  static void gradient(auto& op) { op.pass(0, op.dy() / conj(square(cos(op.input())))); }
};

struct Atan : detail::Unary<dtypes::inexact>, detail::HasIntrinsic<detail::Intrinsic::atan> {
  static constexpr std::string_view name = "Atan";
  template <class T>
  static constexpr T apply(T x) {
    return std::atan(x);
  }
  static void gradient(auto& op) { op.pass(0, op.dy() / conj(1 + square(op.input()))); }
};

struct Erf : detail::Unary<dtypes::floats>, detail::HasIntrinsic<detail::Intrinsic::erf> {
  static constexpr std::string_view name = "Erf";
  template <class T>
  static constexpr T apply(T x) {
    return std::erf(x);
  }
  static void gradient(auto& op) { op.pass(0, op.dy() * (2 * std::numbers::inv_sqrtpi) * exp(-square(op.input()))); }
};

struct Erfc : detail::Unary<dtypes::floats>, detail::HasIntrinsic<detail::Intrinsic::erfc> {
  static constexpr std::string_view name = "Erfc";
  template <class T>
  static constexpr T apply(T x) {
    return std::erfc(x);
  }
  static void gradient(auto& op) { op.pass(0, op.dy() * (-2 * std::numbers::inv_sqrtpi) * exp(-square(op.input()))); }
};

struct Ceil : detail::Unary<dtypes::floats>, detail::HasIntrinsic<detail::Intrinsic::ceil> {
  static constexpr std::string_view name = "Ceil";
  static constexpr bool stops_gradient = true;
  template <class T>
  static constexpr T apply(T x) {
    return std::ceil(x);
  }
};

struct Floor : detail::Unary<dtypes::floats>, detail::HasIntrinsic<detail::Intrinsic::floor> {
  static constexpr std::string_view name = "Floor";
  static constexpr bool stops_gradient = true;
  template <class T>
  static constexpr T apply(T x) {
    return std::floor(x);
  }
};

struct Rint : detail::Unary<dtypes::floats>, detail::HasIntrinsic<detail::Intrinsic::round> {
  static constexpr std::string_view name = "Rint";
  static constexpr bool stops_gradient = true;
  template <class T>
  static constexpr T apply(T x) {
    return std::rint(x);
  }
};

struct Round : detail::Unary<detail::floats_and_indices>, detail::HasIntrinsic<detail::Intrinsic::round> {
  static constexpr std::string_view name = "Round";
  static constexpr bool stops_gradient = true;
  template <class T>
  static constexpr T apply(T x) {
    if constexpr (std::integral<T>) {
      return x;
    } else {
      return std::rint(x);
    }
  }
};

struct IsFinite : detail::Predicate<dtypes::floats> {
  static constexpr std::string_view name = "IsFinite";
  template <class T>
  static constexpr bool apply(T x) {
    return detail::is_finite(x);
  }
};

struct IsInf : detail::Predicate<dtypes::floats> {
  static constexpr std::string_view name = "IsInf";
  template <class T>
  static constexpr bool apply(T x) {
    return detail::is_infinite(x);
  }
};

struct IsNan : detail::Predicate<dtypes::floats> {
  static constexpr std::string_view name = "IsNan";
  template <class T>
  static constexpr bool apply(T x) {
    return detail::is_nan(x);
  }
};

struct LogicalNot : detail::Unary<dtypes::booleans> {
  static constexpr std::string_view name = "LogicalNot";
  static constexpr std::string_view signature = "x: bool -> y: bool";
  static constexpr bool apply(bool x) { return !x; }
};

}  // namespace ops

namespace detail {
using UnaryOps =
    OpList<ops::Abs, ops::Neg, ops::Sign, ops::Square, ops::Reciprocal, ops::Sqrt, ops::Rsqrt, ops::Exp, ops::Expm1,
           ops::Log, ops::Log1p, ops::Sin, ops::Cos, ops::Tan, ops::Atan, ops::Erf, ops::Erfc, ops::Ceil, ops::Floor,
           ops::Rint, ops::Round, ops::IsFinite, ops::IsInf, ops::IsNan, ops::LogicalNot>;
}  // namespace detail
}  // namespace runnel
