#pragma once

// Arithmetic on two broadcast operands.

#include <runnel/detail/ops/arithmetic.hpp>
#include <runnel/detail/ops/elementwise.hpp>
#include <runnel/detail/ops/gradient_tools.hpp>

#include <cmath>
#include <complex>

namespace runnel {
namespace detail {

template <const DTypeSet& allowed>
struct Division : Binary<allowed>, ChecksIntegers {
  template <class T>
  static void check_integer(T y) {
    require(y != 0, "integer division by zero");
  }
};

/// The base of the divisions that round to a whole number. In half precision, a quotient that rounds up to a whole
/// number counts as that number, so these ops cannot compute in float32 as others do.
struct WholeDivision : Division<dtypes::reals>, TakesHalves {
  static constexpr bool stops_gradient = true;

  template <class T>
  static constexpr Computed<T> rounded_quotient(T x, T y) {
    return rounded_to<T>(static_cast<Computed<T>>(x) / static_cast<Computed<T>>(y));
  }
};

/// The remainder of a division that rounds toward zero, which has the sign of `x`.
template <class T>
constexpr T remainder(T x, T y) {
  if constexpr (std::integral<T>) {
    return minus(x, times(quotient(x, y), y));
  } else {
    return std::fmod(x, y);
  }
}

/// Whether rounding `x / y` down differs from rounding it toward zero, given the remainder of the latter.
template <class T>
constexpr bool floor_differs(T remainder, T y) {
  return remainder != 0 && is_negative(remainder) != is_negative(y);
}

}  // namespace detail

namespace ops {

struct AddV2 : detail::Binary<dtypes::numbers>, detail::HasIntrinsic<detail::Intrinsic::add> {
  static constexpr std::string_view name = "AddV2";
  template <class T>
  static constexpr T apply(const T& x, const T& y) {
    return detail::plus(x, y);
  }
  static void gradient(auto& op) {
    op.pass_summed(0, op.dy());
    op.pass_summed(1, op.dy());
  }
};

struct Add : AddV2 {
  static constexpr std::string_view name = "Add";
  static constexpr DTypeSet types = dtypes::numbers | dtypes::strings;

  using AddV2::apply;
  /// It allocates once, where `x + y` may do so twice.
  static std::string apply(const std::string& x, const std::string& y) {
    std::string joined;
    joined.reserve(x.size() + y.size());
    joined.append(x).append(y);
    return joined;
  }
};

struct Sub : detail::Binary<dtypes::numbers>, detail::HasIntrinsic<detail::Intrinsic::subtract> {
  static constexpr std::string_view name = "Sub";
  template <class T>
  static constexpr T apply(T x, T y) {
    return detail::minus(x, y);
  }
  static void gradient(auto& op) {
    op.pass_summed(0, op.dy());
    op.pass_summed(1, -op.dy());
  }
};

struct Mul : detail::Binary<dtypes::numbers>, detail::HasIntrinsic<detail::Intrinsic::multiply> {
  static constexpr std::string_view name = "Mul";
  template <class T>
  static constexpr T apply(T x, T y) {
    return detail::times(x, y);
  }
  static void gradient(auto& op) {
    op.pass_summed(0, op.dy() * conj(op.input(1)));
    op.pass_summed(1, op.dy() * conj(op.input(0)));
  }
};

struct MulNoNan : detail::Binary<dtypes::inexact>, detail::HasIntrinsic<detail::Intrinsic::multiply_no_nan> {
  static constexpr std::string_view name = "MulNoNan";
  template <class T>
  static constexpr T apply(T x, T y) {
    return y == T{} ? T{} : x * y;
  }
  static void gradient(auto& op) {
    op.pass_summed(0, op.make(name, {op.dy(), conj(op.input(1))}));
    op.pass_summed(1, op.make(name, {conj(op.input(0)), op.dy()}));
  }
};

struct Div : detail::Division<dtypes::numbers>, detail::HasIntrinsic<detail::Intrinsic::divide> {
  static constexpr std::string_view name = "Div";
  template <class T>
  static constexpr T apply(T x, T y) {
    return detail::quotient(x, y);
  }
  static void gradient(auto& op) {
    op.pass_summed(0, op.dy() / conj(op.input(1)));
    op.pass_summed(1, op.dy() * conj(-op.output() / op.input(1)));
  }
};

struct RealDiv : Div {
  static constexpr std::string_view name = "RealDiv";
};

struct DivNoNan : detail::Binary<dtypes::inexact>, detail::HasIntrinsic<detail::Intrinsic::divide_no_nan> {
  static constexpr std::string_view name = "DivNoNan";
  template <class T>
  static constexpr T apply(T x, T y) {
    return y == T{} ? T{} : x / y;
  }
  static void gradient(auto& op) {
    op.pass_summed(0, op.make(name, {op.dy(), conj(op.input(1))}));
    op.pass_summed(1, op.dy() * conj(op.make(name, {-op.output(), op.input(1)})));
  }
};

struct TruncateDiv : detail::WholeDivision, detail::HasIntrinsic<detail::Intrinsic::truncate_divide> {
  static constexpr std::string_view name = "TruncateDiv";
  template <class T>
  static constexpr T apply(T x, T y) {
    if constexpr (std::integral<T>) {
      return detail::quotient(x, y);
    } else {
      return T(std::trunc(rounded_quotient(x, y)));
    }
  }
};

struct FloorDiv : detail::WholeDivision, detail::HasIntrinsic<detail::Intrinsic::floor_divide> {
  static constexpr std::string_view name = "FloorDiv";
  template <class T>
  static constexpr T apply(T x, T y) {
    if constexpr (std::integral<T>) {
      return static_cast<T>(detail::quotient(x, y) - T{detail::floor_differs(detail::remainder(x, y), y)});
    } else {
      return T(std::floor(rounded_quotient(x, y)));
    }
  }
};

struct Mod : detail::Division<detail::floats_and_indices>, detail::HasIntrinsic<detail::Intrinsic::mod> {
  static constexpr std::string_view name = "Mod";
  template <class T>
  static constexpr T apply(T x, T y) {
    return detail::remainder(x, y);
  }
  static void gradient(auto& op) {
    op.pass_summed(0, op.dy());
    op.pass_summed(1, -op.dy() * op.make("TruncateDiv", {op.input(0), op.input(1)}));
  }
};

struct TruncateMod : Mod {
  static constexpr std::string_view name = "TruncateMod";
};

struct FloorMod : detail::Division<dtypes::reals>, detail::HasIntrinsic<detail::Intrinsic::floor_mod> {
  static constexpr std::string_view name = "FloorMod";
  template <class T>
  static constexpr T apply(T x, T y) {
    const T rest = detail::remainder(x, y);
    return detail::floor_differs(rest, y) ? detail::plus(rest, y) : rest;
  }
  static void gradient(auto& op) {
    op.pass_summed(0, op.dy());
    op.pass_summed(1, -op.dy() * op.make("FloorDiv", {op.input(0), op.input(1)}));
  }
};

struct Pow : detail::Binary<detail::signed_numbers>,
             detail::ChecksIntegers,
             detail::HasIntrinsic<detail::Intrinsic::pow> {
  using passes = detail::PassList<detail::ExpandPowers>;
  static constexpr std::string_view name = "Pow";
  template <class T>
  static void check_integer(T y) {
    require(y >= 0, "an integer cannot be raised to the negative power {}", y);
  }
  template <class T>
  static constexpr T apply(T x, T y) {
    if constexpr (std::integral<T>) {
      T power = 1;
      for (; y > 0; y /= 2, x = detail::times(x, x)) {
        if (y % 2 != 0) power = detail::times(power, x);
      }
      return power;
    } else {
      return std::pow(x, y);
    }
  }
  static void gradient(auto& op) {
    const auto x = op.input(0);
    const auto y = op.input(1);
    op.pass_summed(0, op.dy() * conj(y) * conj(pow(x, y - 1)));
    const auto has_logarithm = detail::is_complex_value(x) ? !equal(x, 0) : x > 0;
    op.pass_summed(1, op.dy() * conj(op.output()) * conj(log(where(has_logarithm, x, 1))));
  }
};

struct Maximum : detail::Binary<dtypes::reals>, detail::HasIntrinsic<detail::Intrinsic::maximum> {
  static constexpr std::string_view name = "Maximum";
  template <class T>
  static constexpr T apply(T x, T y) {
    return detail::larger(x, y);
  }
  static void gradient(auto& op) {
    const auto is_first = op.input(0) >= op.input(1);
    op.pass_summed(0, where(is_first, op.dy(), 0));
    op.pass_summed(1, where(is_first, 0, op.dy()));
  }
};

struct Minimum : detail::Binary<dtypes::reals>, detail::HasIntrinsic<detail::Intrinsic::minimum> {
  static constexpr std::string_view name = "Minimum";
  template <class T>
  static constexpr T apply(T x, T y) {
    return detail::smaller(x, y);
  }
  static void gradient(auto& op) {
    const auto is_first = op.input(0) <= op.input(1);
    op.pass_summed(0, where(is_first, op.dy(), 0));
    op.pass_summed(1, where(is_first, 0, op.dy()));
  }
};

struct SquaredDifference : detail::Binary<detail::inexact_and_indices>,
                           detail::HasIntrinsic<detail::Intrinsic::squared_difference> {
  static constexpr std::string_view name = "SquaredDifference";
  template <class T>
  static constexpr T apply(T x, T y) {
    const T difference = detail::minus(x, y);
    if constexpr (detail::Complex<T>) {
      return std::conj(difference) * difference;
    } else {
      return detail::times(difference, difference);
    }
  }
  static void gradient(auto& op) {
    const auto dx = 2 * detail::without_imaginary_part(op.dy()) * (op.input(0) - op.input(1));
    op.pass_summed(0, dx);
    op.pass_summed(1, -dx);
  }
};

struct Atan2 : detail::Binary<dtypes::floats>, detail::HasIntrinsic<detail::Intrinsic::atan2> {
  static constexpr std::string_view name = "Atan2";
  template <class T>
  static constexpr T apply(T x, T y) {
    return std::atan2(x, y);
  }
  static void gradient(auto& op) {
    const auto x = op.input(0);
    const auto y = op.input(1);
    const auto scaled = op.dy() / (square(x) + square(y));
    op.pass_summed(0, scaled * y);
    op.pass_summed(1, -scaled * x);
  }
};

}  // namespace ops

namespace detail {
using BinaryOps = OpList<ops::AddV2, ops::Add, ops::Sub, ops::Mul, ops::MulNoNan, ops::Div, ops::RealDiv, ops::DivNoNan,
                         ops::TruncateDiv, ops::FloorDiv, ops::Mod, ops::TruncateMod, ops::FloorMod, ops::Pow,
                         ops::Maximum, ops::Minimum, ops::SquaredDifference, ops::Atan2>;
}  // namespace detail
}  // namespace runnel
