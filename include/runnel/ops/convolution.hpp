#pragma once

// Convolutions over images, in NHWC or NCHW.

#include <runnel/detail/ops/dimensions.hpp>
#include <runnel/detail/ops/window.hpp>
#include <runnel/ops/op.hpp>

#include <algorithm>

namespace runnel {
namespace detail {

struct Convolution {
  static constexpr std::string_view signature = "input: T, filter: T -> output: T";
  static Attributes defaults() {
    return {{"data_format", "NHWC"}, {"dilations", Dims{1, 1, 1, 1}}, {"explicit_paddings", Dims{}}};
  }

  /// A filter is [height, width, input channels of a group, output channels].
  static Window window_of(const NodeView& op, const PartialShape& image, const PartialShape& filter) {
    return {op, image, {filter[0], filter[1]}, spatial_attribute(op, "strides"), spatial_attribute(op, "dilations")};
  }

 protected:
  static void check_groups(const Window& window, const PartialShape& image, const PartialShape& filter) {
    if (!is_known(window.channels) || !is_known(filter[2])) return;
    const Index groups = filter[2] > 0 ? window.channels / filter[2] : 0;
    require(groups > 0 && groups * filter[2] == window.channels && (!is_known(filter[3]) || filter[3] % groups == 0),
            "the channels of an image of shape {} do not fit a filter of shape {}", image, filter);
  }
};

struct ForwardConvolution : Convolution, AbsorbsPadding {
  using passes = PassList<FuseEpilogues>;
  static bool absorb_padding(Attributes& attributes, const Dims& amounts) {
    const int channels = attributes.get<std::string>("data_format") == "NCHW" ? 2 : 6;
    if (attributes.get<std::string>("padding") != "VALID" || std::ranges::max(amounts) > WindowAxis::max_parameter ||
        amounts[0] + amounts[1] + amounts[channels] + amounts[channels + 1] != 0) {
      return false;
    }
    attributes.set("padding", "EXPLICIT");
    attributes.set("explicit_paddings", amounts);
    return true;
  }
  /// This rule serves every forward convolution, since the names of its two gradient ops are its own name with a
  /// suffix.
  static void gradient(auto& op) {
    const std::string backprop = std::string(op.type()) + "Backprop";
    const auto image = op.input(0);
    const auto filter = op.input(1);
    op.pass(0, op.make(backprop + "Input", {shape_of(image), filter, op.dy()}, op.attributes()));
    op.pass(1, op.make(backprop + "Filter", {image, shape_of(filter), op.dy()}, op.attributes()));
  }
};

}  // namespace detail

namespace ops {

struct Conv2D : detail::ForwardConvolution {
  static constexpr std::string_view name = "Conv2D";
  static constexpr DTypeSet types = dtypes::floats | DTypeSet{DType::int32};
  static Dims convolved(const detail::NodeView& op, const PartialShape& image, const PartialShape& filter) {
    const detail::Window window = window_of(op, image, filter);
    check_groups(window, image, filter);
    return window.output_dims(filter[3]);
  }
  static void infer(Inference& op) { op.set_output(convolved(op, op.shape(0, 4), op.shape(1, 4))); }
};

struct DepthwiseConv2dNative : detail::ForwardConvolution {
  static constexpr std::string_view name = "DepthwiseConv2dNative";
  static constexpr DTypeSet types = dtypes::floats;
  static Dims convolved(const detail::NodeView& op, const PartialShape& image, const PartialShape& filter) {
    const detail::Window window = window_of(op, image, filter);
    require(compatible(window.channels, filter[2]),
            "the channels of an image of shape {} do not fit a filter of shape {}", image, filter);
    return window.output_dims(detail::multiply_dims(filter[2], filter[3]));
  }
  static void infer(Inference& op) { op.set_output(convolved(op, op.shape(0, 4), op.shape(1, 4))); }
};

/// The gradient of Conv2D with respect to its input. A transposed convolution layer is this op too.
struct Conv2DBackpropInput : detail::Convolution {
  static constexpr std::string_view name = "Conv2DBackpropInput";
  static constexpr std::string_view signature = "input_sizes: int32, filter: T, out_backprop: T -> output: T";
  static constexpr DTypeSet types = Conv2D::types;
  static void infer(Inference& op) {
    const PartialShape filter = op.shape(1, 4);
    const PartialShape gradient = op.shape(2, 4);
    PartialShape image = op.shape_from_tensor(0);
    if (!image.has_rank()) image = PartialShape::of_rank(4);
    if (image.rank() == 2) {
      image = detail::image_dims(detail::channels_first(op), gradient[0], image[0], image[1], filter[2]);
    }
    require(image.rank() == 4, "input_sizes must have 2 or 4 elements, but is {}", image);
    const PartialShape expected = Conv2D::convolved(op, image, filter);
    require(compatible(expected, gradient), "an image of shape {} convolves to {}, not to {}", image, expected,
            gradient);
    op.set_output(image);
  }
  static void gradient(auto& op) {
    op.pass(1, op.make("Conv2DBackpropFilter", {op.dy(), shape_of(op.input(1)), op.input(2)}, op.attributes()));
    op.pass(2, op.make("Conv2D", {op.dy(), op.input(1)}, op.attributes()));
  }
};

}  // namespace ops

namespace detail {
using ConvolutionOps = OpList<ops::Conv2D, ops::DepthwiseConv2dNative, ops::Conv2DBackpropInput>;
}  // namespace detail
}  // namespace runnel
