#pragma once

// Ops that make complex numbers and take them apart.

#include <runnel/detail/ops/elementwise.hpp>

#include <complex>

namespace runnel {
namespace detail {

inline void require_parts_of(DType complex, DType part) {
  require(
      dtypes::complexes.contains(complex) && part == (complex == DType::complex64 ? DType::float32 : DType::float64),
      "{} is not made of two {}", complex, part);
}

struct ComplexToReal : Unary<dtypes::complexes> {
  static constexpr std::string_view signature = "input: T -> output: Tout";
  static Attributes defaults() { return {{"Tout", DType::float32}}; }
  static void infer(Inference& op) {
    require_parts_of(op.dtype(0), op.output_dtype());
    op.set_output(op.shape(0));
  }
  /// For gradient rules: a number of the input's dtype.
  static auto joined(const auto& op, const auto& real, const auto& imaginary) {
    return op.make("Complex", {real, imaginary}, {{"Tout", op.input().dtype()}});
  }
};

/// For gradient rules. `part` is the op Real or Imag.
auto complex_part(const auto& op, std::string_view part, const auto& x) {
  return op.make(part, {x}, {{"Tout", x.dtype() == DType::complex64 ? DType::float32 : DType::float64}});
}

}  // namespace detail

namespace ops {

struct Complex : detail::Binary<detail::complex_parts> {
  static constexpr std::string_view name = "Complex";
  static constexpr std::string_view signature = "real: T, imag: T -> out: Tout";
  static Attributes defaults() { return {{"Tout", DType::complex64}}; }
  static void infer(Inference& op) {
    detail::require_parts_of(op.output_dtype(), op.dtype(0));
    BinaryOp::infer(op);
  }
  template <class T>
  static std::complex<T> apply(T real, T imag) {
    return {real, imag};
  }
  static void gradient(auto& op) {
    op.pass_summed(0, detail::complex_part(op, "Real", op.dy()));
    op.pass_summed(1, detail::complex_part(op, "Imag", op.dy()));
  }
};

struct Real : detail::ComplexToReal {
  static constexpr std::string_view name = "Real";
  template <class T>
  static T apply(std::complex<T> x) {
    return x.real();
  }
  static void gradient(auto& op) { op.pass(0, joined(op, op.dy(), 0)); }
};

struct Imag : detail::ComplexToReal {
  static constexpr std::string_view name = "Imag";
  template <class T>
  static T apply(std::complex<T> x) {
    return x.imag();
  }
  static void gradient(auto& op) { op.pass(0, joined(op, 0, op.dy())); }
};

struct Angle : detail::ComplexToReal {
  static constexpr std::string_view name = "Angle";
  template <class T>
  static T apply(std::complex<T> x) {
    return std::arg(x);
  }
  static void gradient(auto& op) { op.pass(0, op.make("DivNoNan", {joined(op, 0, op.dy()), conj(op.input())})); }
};

struct ComplexAbs : detail::ComplexToReal {
  static constexpr std::string_view name = "ComplexAbs";
  static constexpr std::string_view signature = "x: T -> y: Tout";
  template <class T>
  static T apply(std::complex<T> x) {
    return std::abs(x);
  }
  static void gradient(auto& op) {
    op.pass(0, op.make("DivNoNan", {joined(op, op.dy(), 0) * op.input(), joined(op, op.output(), 0)}));
  }
};

struct Conj : detail::Unary<dtypes::complexes> {
  static constexpr std::string_view name = "Conj";
  static constexpr std::string_view signature = "input: T -> output: T";
  template <class T>
  static T apply(T x) {
    return std::conj(x);
  }
  static void gradient(auto& op) { op.pass(0, conj(op.dy())); }
};

}  // namespace ops

namespace detail {
using ComplexOps = OpList<ops::Complex, ops::Real, ops::Imag, ops::Angle, ops::ComplexAbs, ops::Conj>;
}  // namespace detail
}  // namespace runnel
