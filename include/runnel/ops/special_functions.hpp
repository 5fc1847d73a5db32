#pragma once

// The special functions of statistics and physics. They are Eigen's, as in TensorFlow.

#include <runnel/detail/ops/elementwise.hpp>

#include <cmath>
#include <cstdint>
#include <numbers>

namespace runnel {
namespace detail {

// clang-format off
enum class Special : std::uint8_t {
  bessel_i0, bessel_i0e, bessel_i1, bessel_i1e, bessel_j0, bessel_j1, bessel_k0, bessel_k0e, bessel_k1, bessel_k1e,
  bessel_y0, bessel_y1, ndtri, erfinv,
};
// clang-format on

enum class SpecialOfTwo : std::uint8_t { igamma, igammac, igamma_by_a, gamma_sample_by_alpha, polygamma, zeta };

// These need Eigen's headers, so they are compiled in the library, for `float` and `double`.
template <class T>
void special_function(Special function, const T* x, T* y, Index count);
template <class T>
T special_function(SpecialOfTwo function, T x, T y);
double incomplete_beta(double a, double b, double x);

template <Special function>
struct SpecialFunction : Unary<dtypes::floats>, AppliesToRows {
  template <class T>
  static void apply_to_row(const T* x, T* y, Index count) {
    special_function(function, x, y, count);
  }
  template <class T>
  static T apply(T x) {
    apply_to_row(&x, &x, 1);
    return x;
  }
};

template <SpecialOfTwo function>
struct SpecialFunctionOfTwo : Binary<dtypes::floats> {
  template <class T>
  static T apply(T x, T y) {
    return special_function(function, x, y);
  }
};

/// `f(x) / x`, for a function whose slope at 0 is one half.
template <class Value>
Value over_argument(const Value& f, const Value& x) {
  const Value is_zero = equal(x, 0);
  return where(is_zero, 0.5, f / where(is_zero, 1, x));
}

template <class Op>
void pass_through_incomplete_gamma(Op& op, double sign) {
  const auto a = op.input(0);
  const auto x = op.input(1);
  op.pass_summed(0, sign * op.dy() * op.make("IgammaGradA", {a, x}));
  op.pass_summed(1, sign * op.dy() * exp(op.make("Xlogy", {a - 1, x}) - x - op.make("Lgamma", {a})));
}

}  // namespace detail

namespace ops {

struct BesselI0 : detail::SpecialFunction<detail::Special::bessel_i0> {
  static constexpr std::string_view name = "BesselI0";
  static void gradient(auto& op) { op.pass(0, op.dy() * op.make("BesselI1", {op.input()})); }
};

struct BesselI0e : detail::SpecialFunction<detail::Special::bessel_i0e> {
  static constexpr std::string_view name = "BesselI0e";
  static void gradient(auto& op) {
    op.pass(0, op.dy() * (op.make("BesselI1e", {op.input()}) - op.make("Sign", {op.input()}) * op.output()));
  }
};

struct BesselI1 : detail::SpecialFunction<detail::Special::bessel_i1> {
  static constexpr std::string_view name = "BesselI1";
  static void gradient(auto& op) {
    op.pass(0, op.dy() * (op.make("BesselI0", {op.input()}) - detail::over_argument(op.output(), op.input())));
  }
};

struct BesselI1e : detail::SpecialFunction<detail::Special::bessel_i1e> {
  static constexpr std::string_view name = "BesselI1e";
  static void gradient(auto& op) {
    const auto unscaled = op.make("BesselI0e", {op.input()}) - detail::over_argument(op.output(), op.input());
    op.pass(0, op.dy() * (unscaled - op.make("Sign", {op.input()}) * op.output()));
  }
};

struct BesselJ0 : detail::SpecialFunction<detail::Special::bessel_j0> {
  static constexpr std::string_view name = "BesselJ0";
  static void gradient(auto& op) { op.pass(0, -op.dy() * op.make("BesselJ1", {op.input()})); }
};

struct BesselJ1 : detail::SpecialFunction<detail::Special::bessel_j1> {
  static constexpr std::string_view name = "BesselJ1";
  static void gradient(auto& op) {
    op.pass(0, op.dy() * (op.make("BesselJ0", {op.input()}) - detail::over_argument(op.output(), op.input())));
  }
};

struct BesselK0 : detail::SpecialFunction<detail::Special::bessel_k0> {
  static constexpr std::string_view name = "BesselK0";
  static void gradient(auto& op) { op.pass(0, -op.dy() * op.make("BesselK1", {op.input()})); }
};

struct BesselK0e : detail::SpecialFunction<detail::Special::bessel_k0e> {
  static constexpr std::string_view name = "BesselK0e";
  static void gradient(auto& op) { op.pass(0, op.dy() * (op.output() - op.make("BesselK1e", {op.input()}))); }
};

struct BesselK1 : detail::SpecialFunction<detail::Special::bessel_k1> {
  static constexpr std::string_view name = "BesselK1";
  static void gradient(auto& op) {
    op.pass(0, -op.dy() * (op.make("BesselK0", {op.input()}) + op.output() / op.input()));
  }
};

struct BesselK1e : detail::SpecialFunction<detail::Special::bessel_k1e> {
  static constexpr std::string_view name = "BesselK1e";
  static void gradient(auto& op) {
    op.pass(0, op.dy() * (op.output() * (1 - 1 / op.input()) - op.make("BesselK0e", {op.input()})));
  }
};

struct BesselY0 : detail::SpecialFunction<detail::Special::bessel_y0> {
  static constexpr std::string_view name = "BesselY0";
  static void gradient(auto& op) { op.pass(0, -op.dy() * op.make("BesselY1", {op.input()})); }
};

struct BesselY1 : detail::SpecialFunction<detail::Special::bessel_y1> {
  static constexpr std::string_view name = "BesselY1";
  static void gradient(auto& op) {
    op.pass(0, op.dy() * (op.make("BesselY0", {op.input()}) - op.output() / op.input()));
  }
};

struct Ndtri : detail::SpecialFunction<detail::Special::ndtri> {
  static constexpr std::string_view name = "Ndtri";
  static void gradient(auto& op) {
    op.pass(0, op.dy() * (std::numbers::sqrt2 / std::numbers::inv_sqrtpi) * exp(0.5 * square(op.output())));
  }
};

struct Erfinv : detail::SpecialFunction<detail::Special::erfinv> {
  static constexpr std::string_view name = "Erfinv";
  static void gradient(auto& op) { op.pass(0, op.dy() * (0.5 / std::numbers::inv_sqrtpi) * exp(square(op.output()))); }
};

struct Igamma : detail::SpecialFunctionOfTwo<detail::SpecialOfTwo::igamma> {
  static constexpr std::string_view name = "Igamma";
  static constexpr std::string_view signature = "a: T, x: T -> z: T";
  static void gradient(auto& op) { detail::pass_through_incomplete_gamma(op, 1); }
};

struct Igammac : detail::SpecialFunctionOfTwo<detail::SpecialOfTwo::igammac> {
  static constexpr std::string_view name = "Igammac";
  static constexpr std::string_view signature = Igamma::signature;
  static void gradient(auto& op) { detail::pass_through_incomplete_gamma(op, -1); }
};

struct IgammaGradA : detail::SpecialFunctionOfTwo<detail::SpecialOfTwo::igamma_by_a> {
  static constexpr std::string_view name = "IgammaGradA";
  static constexpr std::string_view signature = Igamma::signature;
};

struct RandomGammaGrad : detail::SpecialFunctionOfTwo<detail::SpecialOfTwo::gamma_sample_by_alpha> {
  static constexpr std::string_view name = "RandomGammaGrad";
  static constexpr std::string_view signature = "alpha: T, sample: T -> output: T";
};

struct Polygamma : detail::SpecialFunctionOfTwo<detail::SpecialOfTwo::polygamma> {
  static constexpr std::string_view name = "Polygamma";
  static constexpr std::string_view signature = Igamma::signature;
  static void gradient(auto& op) { op.pass_summed(1, op.dy() * op.make(name, {op.input(0) + 1, op.input(1)})); }
};

struct Zeta : detail::SpecialFunctionOfTwo<detail::SpecialOfTwo::zeta> {
  static constexpr std::string_view name = "Zeta";
  static constexpr std::string_view signature = "x: T, q: T -> z: T";
  static void gradient(auto& op) {
    op.pass_summed(1, -op.dy() * op.input(0) * op.make(name, {op.input(0) + 1, op.input(1)}));
  }
};

/// The operands have one shape, unless they are scalars.
struct Betainc {
  static constexpr std::string_view name = "Betainc";
  static constexpr std::string_view signature = "a: T, b: T, x: T -> z: T";
  static constexpr DTypeSet types = detail::complex_parts;
  static void infer(Inference& op) {
    PartialShape shape = PartialShape::unknown();
    int scalars = 0;
    for (const int input : {0, 1, 2}) {
      scalars += op.shape(input).rank() == 0 ? 1 : 0;
      if (op.shape(input).rank() > 0) shape = detail::merge_shapes(shape, op.shape(input));
    }
    op.set_output(scalars == 3 ? PartialShape() : shape);
  }
  /// As in TensorFlow, only `x` gets one.
  static void gradient(auto& op) {
    const auto a = op.input(0);
    const auto b = op.input(1);
    const auto x = op.input(2);
    const auto log_beta = op.make("Lgamma", {a}) + op.make("Lgamma", {b}) - op.make("Lgamma", {a + b});
    op.pass_summed(2, op.dy() * exp(op.make("Xlog1py", {b - 1, -x}) + op.make("Xlogy", {a - 1, x}) - log_beta));
  }
};

struct NextAfter : detail::Binary<detail::complex_parts> {
  static constexpr std::string_view name = "NextAfter";
  static constexpr std::string_view signature = "x1: T, x2: T -> output: T";
  template <class T>
  static T apply(T from, T towards) {
    return std::nextafter(from, towards);
  }
  static void gradient(auto& op) { op.pass_summed(0, op.dy()); }
};

}  // namespace ops

namespace detail {
using SpecialFunctionOps =
    OpList<ops::BesselI0, ops::BesselI0e, ops::BesselI1, ops::BesselI1e, ops::BesselJ0, ops::BesselJ1, ops::BesselK0,
           ops::BesselK0e, ops::BesselK1, ops::BesselK1e, ops::BesselY0, ops::BesselY1, ops::Ndtri, ops::Erfinv,
           ops::Igamma, ops::Igammac, ops::IgammaGradA, ops::RandomGammaGrad, ops::Polygamma, ops::Zeta, ops::Betainc,
           ops::NextAfter>;
}  // namespace detail
}  // namespace runnel
