#pragma once

// The elementwise ops that take a gradient back through a function, given its input or its result.

#include <runnel/detail/ops/dimensions.hpp>
#include <runnel/ops/activation.hpp>
#include <runnel/ops/op.hpp>

#include <cmath>
#include <complex>

namespace runnel {
namespace detail {

/// The base of these ops. Their `apply` takes one element of each input and then, if the op names a float attribute as
/// its `parameter`, that attribute.
struct ActivationGradient {};

struct ResultGradient : ActivationGradient {
  static constexpr DTypeSet types = dtypes::inexact;
  static constexpr std::string_view signature = "y: T, dy: T -> z: T";
  static void infer(Inference& op) {
    require(compatible(op.shape(0).size(), op.shape(1).size()), "{} and {} must have as many elements", op.shape(0),
            op.shape(1));
    op.set_output(op.shape(0));
  }
  template <class T>
  static constexpr T conjugate(T y) {
    if constexpr (Complex<T>) return std::conj(y);
    return y;
  }
  /// The gradient rule of an op that is linear in its input `dy`. `slope` is the op's derivative with respect to `y`
  /// where `dy` is 1. Some of these ops take the conjugate of a complex `y`, and some do not.
  static void pass_with_slope(auto& op, const auto& slope, bool conjugates) {
    const auto to_y = op.dy() * conj(op.input(1));
    op.pass(0, (conjugates ? conj(to_y) : to_y) * conj(slope));
    op.pass(1, op.make(op.type(), {conj(op.input(0)), op.dy()}));
  }
};

struct FeatureGradient : ActivationGradient {
  static constexpr DTypeSet types = dtypes::floats;
  static constexpr std::string_view signature = "gradients: T, features: T -> backprops: T";
  static void infer(Inference& op) { op.set_output(merge_shapes(op.shape(0), op.shape(1))); }
  /// The gradient of input 0. That is the whole rule for a piecewise linear activation.
  static void pass_linearly(auto& op) { op.pass(0, op.make(op.type(), {op.dy(), op.input(1)}, op.attributes())); }
};

/// Of an activation that is exponential below zero. Its second input is the activation's result.
struct ExponentialGradient : FeatureGradient {
  static constexpr std::string_view signature = "gradients: T, outputs: T -> backprops: T";
  static void gradient(auto& op) {
    pass_linearly(op);
    op.pass(1, where(op.input(1) < 0, op.dy() * op.input(0), 0));
  }
};

}  // namespace detail

namespace ops {

struct TanhGrad : detail::ResultGradient, detail::HasIntrinsic<detail::Intrinsic::tanh_gradient> {
  static constexpr std::string_view name = "TanhGrad";
  template <class T>
  static constexpr T apply(T y, T dy) {
    return dy * (T{1} - y * y);
  }
  static void gradient(auto& op) { pass_with_slope(op, -2 * op.input(0), false); }
};

struct SigmoidGrad : detail::ResultGradient, detail::HasIntrinsic<detail::Intrinsic::sigmoid_gradient> {
  static constexpr std::string_view name = "SigmoidGrad";
  template <class T>
  static constexpr T apply(T y, T dy) {
    return dy * y * (T{1} - y);
  }
  static void gradient(auto& op) { pass_with_slope(op, 1 - 2 * op.input(0), false); }
};

struct SqrtGrad : detail::ResultGradient, detail::HasIntrinsic<detail::Intrinsic::sqrt_gradient> {
  static constexpr std::string_view name = "SqrtGrad";
  template <class T>
  static constexpr T apply(T y, T dy) {
    return T{0.5} * dy / conjugate(y);
  }
  static void gradient(auto& op) { pass_with_slope(op, -0.5 / square(op.input(0)), true); }
};

struct RsqrtGrad : detail::ResultGradient, detail::HasIntrinsic<detail::Intrinsic::rsqrt_gradient> {
  static constexpr std::string_view name = "RsqrtGrad";
  template <class T>
  static constexpr T apply(T y, T dy) {
    return T{-0.5} * (dy * conjugate(y)) * conjugate(y * y);
  }
  static void gradient(auto& op) { pass_with_slope(op, -1.5 * square(op.input(0)), true); }
};

struct ReciprocalGrad : detail::ResultGradient, detail::HasIntrinsic<detail::Intrinsic::reciprocal_gradient> {
  static constexpr std::string_view name = "ReciprocalGrad";
  template <class T>
  static constexpr T apply(T y, T dy) {
    return -dy * conjugate(y) * conjugate(y);
  }
  static void gradient(auto& op) { pass_with_slope(op, -2 * op.input(0), true); }
};

struct InvGrad : ReciprocalGrad {
  static constexpr std::string_view name = "InvGrad";
};

struct ReluGrad : detail::FeatureGradient, detail::HasIntrinsic<detail::Intrinsic::relu_gradient> {
  static constexpr std::string_view name = "ReluGrad";
  static constexpr DTypeSet types = dtypes::reals;
  template <class T>
  static constexpr T apply(T dy, T x) {
    return static_cast<T>(dy * static_cast<T>(x > 0));
  }
  static void gradient(auto& op) { pass_linearly(op); }
};

struct Relu6Grad : detail::FeatureGradient, detail::HasIntrinsic<detail::Intrinsic::relu6_gradient> {
  static constexpr std::string_view name = "Relu6Grad";
  static constexpr DTypeSet types = dtypes::reals;
  template <class T>
  static constexpr T apply(T dy, T x) {
    return static_cast<T>(dy * static_cast<T>(x > 0 && x < 6));
  }
  static void gradient(auto& op) { pass_linearly(op); }
};

struct LeakyReluGrad : detail::FeatureGradient,
                       detail::HasParameter,
                       detail::HasIntrinsic<detail::Intrinsic::leaky_relu_gradient> {
  static constexpr std::string_view name = "LeakyReluGrad";
  static constexpr std::string_view parameter = LeakyRelu::parameter;
  static Attributes defaults() { return LeakyRelu::defaults(); }
  template <class T>
  static constexpr T apply(T dy, T x, float alpha) {
    return dy * (x > 0 ? T{1} : T{alpha});
  }
  static void gradient(auto& op) { pass_linearly(op); }
};

struct EluGrad : detail::ExponentialGradient, detail::HasIntrinsic<detail::Intrinsic::elu_gradient> {
  static constexpr std::string_view name = "EluGrad";
  template <class T>
  static constexpr T apply(T dy, T y) {
    return dy * ((y < 0 ? y : T{0}) + 1);
  }
};

struct SeluGrad : detail::ExponentialGradient, detail::HasIntrinsic<detail::Intrinsic::selu_gradient> {
  static constexpr std::string_view name = "SeluGrad";
  template <class T>
  static constexpr T apply(T dy, T y) {
    return dy * (y < 0 ? y + static_cast<T>(Selu::scale_alpha) : static_cast<T>(Selu::scale));
  }
};

struct SoftplusGrad : detail::FeatureGradient, detail::HasIntrinsic<detail::Intrinsic::softplus_gradient> {
  static constexpr std::string_view name = "SoftplusGrad";
  template <class T>
  static constexpr T apply(T dy, T x) {
    return dy / (std::exp(-x) + 1);
  }
  static void gradient(auto& op) {
    pass_linearly(op);
    op.pass(1, op.dy() * op.output() * sigmoid(-op.input(1)));
  }
};

struct SoftsignGrad : detail::FeatureGradient, detail::HasIntrinsic<detail::Intrinsic::softsign_gradient> {
  static constexpr std::string_view name = "SoftsignGrad";
  template <class T>
  static constexpr T apply(T dy, T x) {
    return dy / ((std::abs(x) + 1) * (std::abs(x) + 1));
  }
  static void gradient(auto& op) {
    pass_linearly(op);
    op.pass(1, -2 * op.dy() * op.output() * op.make("Sign", {op.input(1)}) / (1 + abs(op.input(1))));
  }
};

}  // namespace ops

namespace detail {
using ActivationGradientOps =
    OpList<ops::TanhGrad, ops::SigmoidGrad, ops::SqrtGrad, ops::RsqrtGrad, ops::ReciprocalGrad, ops::InvGrad,
           ops::ReluGrad, ops::Relu6Grad, ops::LeakyReluGrad, ops::EluGrad, ops::SeluGrad, ops::SoftplusGrad,
           ops::SoftsignGrad>;
}  // namespace detail
}  // namespace runnel
