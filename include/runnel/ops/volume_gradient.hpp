#pragma once

// The ops that take a gradient back through a convolution or a pooling of volumes.

#include <runnel/ops/layer_gradient.hpp>
#include <runnel/ops/volume.hpp>

namespace runnel {
namespace ops {

struct Conv3DBackpropFilterV2 : detail::VolumeConvolution {
  static constexpr std::string_view name = "Conv3DBackpropFilterV2";
  static constexpr std::string_view signature = "input: T, filter_sizes: int32, out_backprop: T -> output: T";
  static void infer(Inference& op) {
    const PartialShape filter = detail::listed_shape(op, 1, 5);
    detail::check_gradient_shape(op, 2, window_of(op, op.shape(0, 5), filter).output_dims(filter.back()));
    op.set_output(filter);
  }
  static void gradient(auto& op) {
    op.pass(0, op.make("Conv3DBackpropInputV2", {shape_of(op.input(0)), op.dy(), op.input(2)}, op.attributes()));
    op.pass(2, op.make("Conv3D", {op.input(0), op.dy()}, op.attributes()));
  }
};

struct AvgPool3DGrad {
  static constexpr std::string_view name = "AvgPool3DGrad";
  static constexpr std::string_view signature = AvgPoolGrad::signature;
  static constexpr DTypeSet types = dtypes::floats;
  static Attributes defaults() { return AvgPool3D::defaults(); }
  static void infer(Inference& op) {
    const PartialShape volume = detail::listed_shape(op, 0, 5);
    const detail::VolumeWindow window = AvgPool3D::window_of(op, volume);
    detail::check_gradient_shape(op, 1, window.output_dims(window.channels));
    op.set_output(volume);
  }
  static void gradient(auto& op) { op.pass(1, op.make("AvgPool3D", {op.dy()}, op.attributes())); }
};

/// As in TensorFlow, and unlike MaxPoolGrad, all the elements that tie for a window's maximum get its whole gradient.
struct MaxPool3DGrad {
  static constexpr std::string_view name = "MaxPool3DGrad";
  static constexpr std::string_view signature = "orig_input: TInput, orig_output: TInput, grad: T -> output: T";
  static constexpr DTypeSet types = dtypes::floats;
  static Attributes defaults() { return MaxPool3D::defaults(); }
  static void infer(Inference& op) {
    require(op.dtype(0) == op.dtype(2), "the input is {}, but the gradient is {}", op.dtype(0), op.dtype(2));
    const detail::VolumeWindow window = MaxPool3D::window_of(op, op.shape(0, 5));
    for (const int input : {1, 2}) detail::check_gradient_shape(op, input, window.output_dims(window.channels));
    op.set_output(op.shape(0, 5));
  }
};

}  // namespace ops

namespace detail {
using VolumeGradientOps = OpList<ops::Conv3DBackpropFilterV2, ops::AvgPool3DGrad, ops::MaxPool3DGrad>;
}  // namespace detail
}  // namespace runnel
