#pragma once

// The ops that take a gradient back through a bias, a convolution, a pooling or a normalisation.

#include <runnel/detail/ops/dimensions.hpp>
#include <runnel/ops/combine.hpp>
#include <runnel/ops/convolution.hpp>
#include <runnel/ops/normalize.hpp>
#include <runnel/ops/op.hpp>
#include <runnel/ops/pool.hpp>

#include <string>

namespace runnel {
namespace detail {

/// The shape whose dimensions an input lists. It must have this rank.
inline PartialShape listed_shape(Inference& op, int input, int rank) {
  op.shape(input, 1);
  const PartialShape shape = op.shape_from_tensor(input);
  require(!shape.has_rank() || shape.rank() == rank, "input {} must have {} elements, but is {}", input, rank, shape);
  return shape.has_rank() ? shape : PartialShape::of_rank(rank);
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
    const PartialShape filter = listed_shape(op, 1, 4);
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
  /// In training the statistics follow from `x`, so their part of the gradient is passed to that.
  static void gradient(auto& op) {
    const auto format = op.template attribute<std::string>("data_format");
    const bool is_training = op.template attribute<bool>("is_training");
    const auto x = cast(op.input(1), DType::float32);
    const Index rank = x.shape().has_rank() ? x.shape().rank() : std::ssize(format);
    const Index channel_axis = format.starts_with("NC") ? 1 : rank - 1;
    const Dims axes = erase_dim(slice_dims(Dims{0, 1, 2, 3, 4}, 0, rank), channel_axis);
    const auto per_channel = [&](const auto& values) {
      return reshape(values, with_dim(Dims(rank, 1), channel_axis, -1));
    };
    const auto mean = [&](const auto& values) { return reduce_mean(values, axes, true); };

    const auto centred = x - (is_training ? mean(x) : per_channel(op.input(3)));
    const auto variance = is_training ? mean(square(centred)) : per_channel(op.input(4));
    const auto per_deviation = rsqrt(variance + op.template attribute<float>("epsilon"));
    const auto normal = centred * per_deviation;
    // What is left of a gradient once the changes that the statistics would undo are taken out.
    const auto projected = [&](const auto& u) { return is_training ? u - mean(u) - normal * mean(u * normal) : u; };

    const auto given = cast(op.input(0), DType::float32);
    const auto of_x = cast(op.dy(0), DType::float32);
    const auto of_scale = per_channel(op.dy(1));
    const auto gain = per_channel(op.input(2)) * per_deviation;
    const auto to_gain = of_x * projected(given);
    auto to_normal = of_scale * given;
    if (is_training) to_normal = to_normal - gain * (of_x * mean(given * normal) + given * mean(of_x * normal));
    const auto to_centred = is_training ? projected(to_normal) - gain * normal * mean(to_gain) : to_normal;
    op.pass(0, cast(gain * projected(of_x) + of_scale * normal + per_channel(op.dy(2)), op.input(0).dtype()));
    op.pass(1, cast(to_centred * per_deviation, op.input(1).dtype()));
    op.pass(2, reduce_sum(to_gain * per_deviation, axes));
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
  static void gradient(auto& op) {
    op.pass(0, op.make("DepthwiseConv2dNativeBackpropInput", {shape_of(op.input(0)), op.dy(), op.input(2)},
                       op.attributes()));
    op.pass(2, op.make("DepthwiseConv2dNative", {op.input(0), op.dy()}, op.attributes()));
  }
};

struct DepthwiseConv2dNativeBackpropInput : detail::Convolution {
  static constexpr std::string_view name = "DepthwiseConv2dNativeBackpropInput";
  static constexpr std::string_view signature = Conv2DBackpropInput::signature;
  static constexpr DTypeSet types = dtypes::floats;
  static void infer(Inference& op) {
    const PartialShape image = detail::listed_shape(op, 0, 4);
    detail::check_gradient_shape(op, 2, DepthwiseConv2dNative::convolved(op, image, op.shape(1, 4)));
    op.set_output(image);
  }
  static void gradient(auto& op) {
    op.pass(1, op.make("DepthwiseConv2dNativeBackpropFilter", {op.dy(), shape_of(op.input(1)), op.input(2)},
                       op.attributes()));
    op.pass(2, op.make("DepthwiseConv2dNative", {op.dy(), op.input(1)}, op.attributes()));
  }
};

struct AvgPoolGrad : detail::Pooling {
  static constexpr std::string_view name = "AvgPoolGrad";
  static constexpr std::string_view signature = "orig_input_shape: int32, grad: T -> output: T";
  static constexpr DTypeSet types = dtypes::floats;
  static void infer(Inference& op) {
    const PartialShape image = detail::listed_shape(op, 0, 4);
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
  static void gradient(auto& op) {
    pass_from_maxima(op, op.template attribute<Dims>("ksize"), op.template attribute<Dims>("strides"));
  }

 protected:
  /// Each window's gradient went to its maximum, so it gets the gradient that is found there.
  static void pass_from_maxima(auto& op, const Dims& size, const Dims& strides) {
    const bool first = op.template attribute<std::string>("data_format") == "NCHW";
    const auto images = [&](const auto& x) { return first ? transpose(x, Dims{0, 2, 3, 1}) : x; };
    const auto window = [&](const Dims& dims) { return first ? Dims{1, dims.at(2), dims.at(3), 1} : dims; };
    const auto padding = op.template attribute<std::string>("padding");
    Attributes attributes{
        {"ksize", window(size)}, {"strides", window(strides)}, {"padding", padding}, {"include_batch_in_index", true}};
    if (padding == "EXPLICIT") {
      const auto all = op.template attribute<Dims>("explicit_paddings");
      attributes.set("explicit_paddings", first ? detail::join_dims(detail::slice_dims(all, 2, 8), {0, 0}) : all);
    }
    const auto positions = op.make("MaxPoolWithArgmax", {images(op.input(0))}, attributes).output(1);
    const auto found = gather(reshape(images(op.dy()), Dims{-1}), positions);
    op.pass(2, first ? transpose(found, Dims{0, 3, 1, 2}) : found);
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
  static void gradient(auto& op) {
    const std::optional<Dims> size = op.integers(3);
    const std::optional<Dims> strides = op.integers(4);
    if (!size || !strides) fail(Code::unimplemented, "its window's size and strides must be constants");
    pass_from_maxima(op, *size, *strides);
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
