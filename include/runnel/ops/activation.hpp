#pragma once

// Activation functions. Those with `bounds` are clamps, which a product or convolution applies in registers.

#include <runnel/detail/ops/arithmetic.hpp>
#include <runnel/detail/ops/elementwise.hpp>

#include <cmath>
#include <complex>
#include <limits>
#include <utility>

namespace runnel {
namespace ops {

struct Relu : detail::Unary<dtypes::reals>, detail::HasIntrinsic<detail::Intrinsic::relu>, detail::Clamps {
  static constexpr std::string_view name = "Relu";
  static constexpr std::string_view signature = "features: T -> activations: T";
  static constexpr std::pair bounds{0.0F, std::numeric_limits<float>::infinity()};
  template <class T>
  static constexpr T apply(T x) {
    return detail::is_negative(x) ? T{0} : x;
  }
  static void gradient(auto& op) { op.pass(0, op.make("ReluGrad", {op.dy(), op.output()}, op.attributes())); }
};

struct Relu6 : detail::Unary<dtypes::reals>, detail::HasIntrinsic<detail::Intrinsic::relu6>, detail::Clamps {
  static constexpr std::string_view name = "Relu6";
  static constexpr std::string_view signature = "features: T -> activations: T";
  static constexpr std::pair bounds{0.0F, 6.0F};
  template <class T>
  static constexpr T apply(T x) {
    return x > T{6} ? T{6} : (detail::is_negative(x) ? T{0} : x);
  }
  static void gradient(auto& op) { op.pass(0, op.make("Relu6Grad", {op.dy(), op.output()}, op.attributes())); }
};

struct LeakyRelu : detail::Unary<dtypes::floats>,
                   detail::HasIntrinsic<detail::Intrinsic::leaky_relu>,
                   detail::HasParameter {
  static constexpr std::string_view name = "LeakyRelu";
  static constexpr std::string_view signature = "features: T -> activations: T";
  static constexpr std::string_view parameter = "alpha";
  static Attributes defaults() { return {{"alpha", 0.2F}, {"T", DType::float32}}; }
  template <class T>
  static constexpr T apply(T x, float alpha) {
    return x > 0 ? x : x * alpha;
  }
  static void gradient(auto& op) { op.pass(0, op.make("LeakyReluGrad", {op.dy(), op.input()}, op.attributes())); }
};

struct Elu : detail::Unary<dtypes::floats>, detail::HasIntrinsic<detail::Intrinsic::elu> {
  static constexpr std::string_view name = "Elu";
  static constexpr std::string_view signature = "features: T -> activations: T";
  template <class T>
  static constexpr T apply(T x) {
    return x < 0 ? std::expm1(x) : x;
  }
  static void gradient(auto& op) { op.pass(0, op.make("EluGrad", {op.dy(), op.output()}, op.attributes())); }
};

struct Selu : detail::Unary<dtypes::floats>, detail::HasIntrinsic<detail::Intrinsic::selu> {
  static constexpr std::string_view name = "Selu";
  static constexpr std::string_view signature = "features: T -> activations: T";
  static constexpr double scale = 1.0507009873554805;
  static constexpr double scale_alpha = 1.7580993408473768;
  template <class T>
  static constexpr T apply(T x) {
    return x < 0 ? static_cast<T>(scale_alpha) * std::expm1(x) : static_cast<T>(scale) * x;
  }
  static void gradient(auto& op) { op.pass(0, op.make("SeluGrad", {op.dy(), op.output()}, op.attributes())); }
};

struct Sigmoid : detail::Unary<dtypes::inexact>, detail::HasIntrinsic<detail::Intrinsic::sigmoid> {
  static constexpr std::string_view name = "Sigmoid";
  template <class T>
  static constexpr T apply(T x) {
    return T{1} / (T{1} + std::exp(-x));
  }
  static void gradient(auto& op) { op.pass(0, op.make("SigmoidGrad", {conj(op.output()), op.dy()})); }
};

struct Tanh : detail::Unary<dtypes::inexact>, detail::HasIntrinsic<detail::Intrinsic::tanh> {
  static constexpr std::string_view name = "Tanh";
  template <class T>
  static constexpr T apply(T x) {
    return std::tanh(x);
  }
  static void gradient(auto& op) { op.pass(0, op.make("TanhGrad", {conj(op.output()), op.dy()})); }
};

struct Softplus : detail::Unary<dtypes::floats>, detail::HasIntrinsic<detail::Intrinsic::softplus> {
  static constexpr std::string_view name = "Softplus";
  static constexpr std::string_view signature = "features: T -> activations: T";
  template <class T>
  static constexpr T apply(T x) {
    return (x < 0 ? T{0} : x) + std::log1p(std::exp(-std::abs(x)));
  }
  static void gradient(auto& op) { op.pass(0, op.dy() * sigmoid(op.input())); }
};

struct Softsign : detail::Unary<dtypes::floats>, detail::HasIntrinsic<detail::Intrinsic::softsign> {
  static constexpr std::string_view name = "Softsign";
  static constexpr std::string_view signature = "features: T -> activations: T";
  template <class T>
  static constexpr T apply(T x) {
    return x / (std::abs(x) + 1);
  }
  static void gradient(auto& op) { op.pass(0, op.dy() / square(1 + abs(op.input()))); }
};

}  // namespace ops

namespace detail {
using ActivationOps = OpList<ops::Relu, ops::Relu6, ops::LeakyRelu, ops::Elu, ops::Selu, ops::Sigmoid, ops::Tanh,
                             ops::Softplus, ops::Softsign>;
}  // namespace detail
}  // namespace runnel
