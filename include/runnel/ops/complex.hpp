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
};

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
};

struct Real : detail::ComplexToReal {
  static constexpr std::string_view name = "Real";
  template <class T>
  static T apply(std::complex<T> x) {
    return x.real();
  }
};

struct Imag : detail::ComplexToReal {
  static constexpr std::string_view name = "Imag";
  template <class T>
  static T apply(std::complex<T> x) {
    return x.imag();
  }
};

struct Angle : detail::ComplexToReal {
  static constexpr std::string_view name = "Angle";
  template <class T>
  static T apply(std::complex<T> x) {
    return std::arg(x);
  }
};

struct ComplexAbs : detail::ComplexToReal {
  static constexpr std::string_view name = "ComplexAbs";
  static constexpr std::string_view signature = "x: T -> y: Tout";
  template <class T>
  static T apply(std::complex<T> x) {
    return std::abs(x);
  }
};

struct Conj : detail::Unary<dtypes::complexes> {
  static constexpr std::string_view name = "Conj";
  static constexpr std::string_view signature = "input: T -> output: T";
  template <class T>
  static T apply(T x) {
    return std::conj(x);
  }
};

}  // namespace ops

namespace detail {
using ComplexOps = OpList<ops::Complex, ops::Real, ops::Imag, ops::Angle, ops::ComplexAbs, ops::Conj>;
}  // namespace detail
}  // namespace runnel
