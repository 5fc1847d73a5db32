#pragma once

// The ops that take a gradient back through a bias, a convolution, a pooling or a normalisation.

#include <runnel/detail/ops/dimensions.hpp>
#include <runnel/ops/combine.hpp>
#include <runnel/ops/convolution.hpp>
#include <runnel/ops/normalize.hpp>
#include <runnel/ops/op.hpp>
#include <runnel/ops/pool.hpp>

namespace runnel {
namespace detail {

/// The shape of a batch of images, from an input that lists its four dimensions.
inline PartialShape image_shape_from_tensor(Inference& op, int input) {
  op.shape(input, 1);
  const PartialShape shape = op.shape_from_tensor(input);
  require(!shape.has_rank() || shape.rank() == 4, "input {} must have 4 elements, but is {}", input, shape);
  return shape.has_rank() ? shape : PartialShape::of_rank(4);
}

inline void check_gradient_shape(Inference& op, int input, const PartialShape& result) {
  require(compatible(op.shape(input), result), "the result's shape is {}, but its gradient's is {}", result,
          op.shape(input));
}

template <class Forward>
struct FilterGradient : Convolution {
  static constexpr std::string_view signature = "input: T, filter_sizes: int32, out_backprop: T -> output: T";
  static constexpr DTypeSet types = dtypes::floats;
  static void infer(Inference& op) {
    const PartialShape filter = image_shape_from_tensor(op, 1);
    check_gradient_shape(op, 2, Forward::convolved(op, op.shape(0, 4), filter));
    op.set_output(filter);
  }
};

struct BatchNormGradient {
  static constexpr DTypeSet types = BatchNormalization::types;
  static Attributes defaults() { return {{"epsilon", 0.0001F}, {"data_format", "NHWC"}, {"is_training", true}}; }
  static void infer(Inference& op) {
    BatchNormalization::check_statistics_type(op);
    const PartialShape x = merge_shapes(op.shape(0), op.shape(1));
    require(!x.has_rank() || x.rank() == 4 || x.rank() == 5, "x must have rank 4 or 5, but its shape is {}", x);
    PartialShape channels{x.has_rank() ? x[BatchNormalization::channels_first(op) ? 1 : x.rank() - 1] : unknown_dim};
    for (const int input : {2, 3, 4}) channels = merge_shapes(channels, op.shape(input));
    op.set_output(x);
    for (const int output : {1, 2}) op.set_output(output, channels);
    for (const int output : {3, 4}) op.set_output(output, {0});
  }
};

}  // namespace detail

namespace ops {

struct BiasAddGrad {
  static constexpr std::string_view name = "BiasAddGrad";
  static constexpr std::string_view signature = "out_backprop: T -> output: T";
  static constexpr DTypeSet types = dtypes::inexact | dtypes::indices;
  static Attributes defaults() { return BiasAdd::defaults(); }
  static void infer(Inference& op) {
    const PartialShape& shape = op.shape_of_rank_at_least(0, 2);
    op.set_output({shape.has_rank() ? shape[BiasAdd::channel_axis(op, shape.rank())] : unknown_dim});
  }
  static void gradient(auto& op) { op.pass(0, op.make("BiasAdd", {zeros_like(op.input()), op.dy()}, op.attributes())); }
};

struct Conv2DBackpropFilter : detail::FilterGradient<Conv2D> {
  static constexpr std::string_view name = "Conv2DBackpropFilter";
  static void gradient(auto& op) {
    op.pass(0, op.make("Conv2DBackpropInput", {shape_of(op.input(0)), op.dy(), op.input(2)}, op.attributes()));
    op.pass(2, op.make("Conv2D", {op.input(0), op.dy()}, op.attributes()));
  }
};

struct DepthwiseConv2dNativeBackpropFilter : detail::FilterGradient<DepthwiseConv2dNative> {
  static constexpr std::string_view name = "DepthwiseConv2dNativeBackpropFilter";
};

struct DepthwiseConv2dNativeBackpropInput : detail::Convolution {
  static constexpr std::string_view name = "DepthwiseConv2dNativeBackpropInput";
  static constexpr std::string_view signature = Conv2DBackpropInput::signature;
  static constexpr DTypeSet types = dtypes::floats;
  static void infer(Inference& op) {
    const PartialShape image = detail::image_shape_from_tensor(op, 0);
    detail::check_gradient_shape(op, 2, DepthwiseConv2dNative::convolved(op, image, op.shape(1, 4)));
    op.set_output(image);
  }
};

struct AvgPoolGrad : detail::Pooling {
  static constexpr std::string_view name = "AvgPoolGrad";
  static constexpr std::string_view signature = "orig_input_shape: int32, grad: T -> output: T";
  static constexpr DTypeSet types = dtypes::floats;
  static void infer(Inference& op) {
    const PartialShape image = detail::image_shape_from_tensor(op, 0);
    const detail::Window window = window_of(op, image);
    detail::check_gradient_shape(op, 1, window.output_dims(window.channels));
    op.set_output(image);
  }
  static void gradient(auto& op) { op.pass(1, op.make("AvgPool", {op.dy()}, op.attributes())); }
};

struct MaxPoolGrad : detail::Pooling {
  using passes = detail::PassList<detail::FuseEpilogues>;
  static constexpr std::string_view name = "MaxPoolGrad";
  static constexpr std::string_view signature = "orig_input: T, orig_output: T, grad: T -> output: T";
  static constexpr DTypeSet types = dtypes::floats;
  static void infer(Inference& op) { infer_as(op, op); }

  /// The shape rule, with the window's attributes read from `node`, which the V2 op makes from its inputs.
  static void infer_as(Inference& op, const detail::NodeView& node) {
    const detail::Window window = window_of(node, op.shape(0, 4));
    for (const int input : {1, 2}) detail::check_gradient_shape(op, input, window.output_dims(window.channels));
    op.set_output(op.shape(0, 4));
  }
};

struct MaxPoolGradV2 : MaxPoolGrad {
  static constexpr std::string_view name = "MaxPoolGradV2";
  static constexpr std::string_view signature =
      "orig_input: T, orig_output: T, grad: T, ksize: int32, strides: int32 -> output: T";
  static void infer(Inference& op) {
    const std::optional<Dims> size = op.vector(3);
    const std::optional<Dims> strides = op.vector(4);
    op.set_output(op.shape(0, 4));
    if (!size || !strides) return;
    MaxPoolV2::as_max_pool(op, *size, *strides, [&](const detail::NodeView& node) { infer_as(op, node); });
  }
};

struct LRNGrad {
  static constexpr std::string_view name = "LRNGrad";
  static constexpr std::string_view signature = "input_grads: T, input_image: T, output_image: T -> output: T";
  static constexpr DTypeSet types = LRN::types;
  static Attributes defaults() { return LRN::defaults(); }
  static void infer(Inference& op) {
    LRN::infer(op);
    op.set_output(detail::merge_shapes(op.shape(0, 4), detail::merge_shapes(op.shape(1), op.shape(2))));
  }
};

struct FusedBatchNormGrad : detail::BatchNormGradient {
  static constexpr std::string_view name = "FusedBatchNormGrad";
  static constexpr std::string_view signature =
      "y_backprop: T, x: T, scale: T, reserve_space_1: T, reserve_space_2: T -> x_backprop: T, scale_backprop: T, "
      "offset_backprop: T, reserve_space_3: T, reserve_space_4: T";
  static constexpr DTypeSet types = {DType::float32};
};

struct FusedBatchNormGradV2 : detail::BatchNormGradient {
  static constexpr std::string_view name = "FusedBatchNormGradV2";
  static constexpr std::string_view signature =
      "y_backprop: T, x: T, scale: float32, reserve_space_1: U, reserve_space_2: U -> x_backprop: T, "
      "scale_backprop: U, offset_backprop: U, reserve_space_3: U, reserve_space_4: U";
};

struct FusedBatchNormGradV3 : detail::BatchNormGradient {
  static constexpr std::string_view name = "FusedBatchNormGradV3";
  static constexpr std::string_view signature =
      "y_backprop: T, x: T, scale: float32, reserve_space_1: U, reserve_space_2: U, "
      "reserve_space_3: U -> x_backprop: T, scale_backprop: U, offset_backprop: U, "
      "reserve_space_4: U, reserve_space_5: U";
};

}  // namespace ops

namespace detail {
using LayerGradientOps =
    OpList<ops::BiasAddGrad, ops::Conv2DBackpropFilter, ops::DepthwiseConv2dNativeBackpropFilter,
           ops::DepthwiseConv2dNativeBackpropInput, ops::AvgPoolGrad, ops::MaxPoolGrad, ops::MaxPoolGradV2,
           ops::LRNGrad, ops::FusedBatchNormGrad, ops::FusedBatchNormGradV2, ops::FusedBatchNormGradV3>;
}  // namespace detail
}  // namespace runnel
