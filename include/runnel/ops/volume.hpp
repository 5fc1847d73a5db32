#pragma once

// Convolution and pooling over volumes, with the channels first or last.

#include <runnel/detail/ops/dimensions.hpp>
#include <runnel/detail/ops/window.hpp>
#include <runnel/ops/op.hpp>

#include <algorithm>
#include <array>
#include <string>

namespace runnel {
namespace detail {

/// A window over a batch of volumes. Lines and images are volumes whose first axes have the size 1.
class VolumeWindow {
 public:
  static constexpr int most_axes = 3;

  bool channels_first;
  Dims batch;
  Index channels;
  std::array<WindowAxis, most_axes> axes;

  /// `size` has an entry for each spatial axis.
  VolumeWindow(const NodeView& op, const PartialShape& input, const Dims& size, const Dims& dilations)
      : channels_first(has_channels_first(op)), first_axis_(most_axes - static_cast<int>(size.size())) {
    const auto count = static_cast<int>(size.size());
    const int batch_rank = input.rank() - count - 1;
    batch = slice_dims(input.dims(), 0, batch_rank);
    channels = channels_first ? input[batch_rank] : input.back();
    const Dims strides = spatial(op, "strides", count);
    const std::string padding = choice(op, "padding", {"SAME", "VALID", "EXPLICIT"});
    const Dims amounts = padding == "EXPLICIT" ? explicit_amounts(op, count) : Dims(2 * size.size());
    axes.fill({.input = 1, .output = 1});
    for (std::size_t i = 0; i < size.size(); ++i) {
      require(size[i] != 0, "the window cannot be empty");
      WindowAxis& axis = axes[first_axis_ + i];
      axis = {input.dims()[batch_rank + (channels_first ? 1 : 0) + i], size[i], strides[i], dilations[i]};
      if (padding == "SAME") {
        axis.pad_same();
      } else {
        axis.pad(amounts[2 * i], amounts[2 * i + 1]);
      }
    }
  }

  static bool has_channels_first(const NodeView& op) {
    const std::string format = choice(op, "data_format", {"NDHWC", "NCDHW", "CHANNELS_LAST", "CHANNELS_FIRST"});
    return format == "NCDHW" || format == "CHANNELS_FIRST";
  }

  /// The spatial part of an attribute that also has a value for the batch and for the channels.
  static Dims spatial(const NodeView& op, std::string_view name, int count) {
    const auto values = op.attribute<Dims>(name);
    require(std::ssize(values) == count + 2 && std::ranges::min(values) > 0 &&
                std::ranges::max(values) <= WindowAxis::max_parameter,
            "{} must be {} positive numbers, but is {}", name, count + 2, values);
    const bool first = has_channels_first(op);
    if (values[0] != 1 || (first ? values[1] : values.back()) != 1) {
      fail(Code::unimplemented, "{} = {} is not implemented: it must be 1 for the batch and the channels", name,
           values);
    }
    return slice_dims(values, first ? 2 : 1, count + (first ? 2 : 1));
  }

  Dims output_dims(Index output_channels) const {
    Dims dims;
    for (int i = first_axis_; i < most_axes; ++i) dims.push_back(axes[i].output);
    return join_dims(batch, channels_first ? insert_dim(dims, 0, output_channels) : join_dims(dims, {output_channels}));
  }

 private:
  Dims explicit_amounts(const NodeView& op, int count) const {
    const auto all = op.attribute<Dims>("explicit_paddings");
    const Index numbers = 2 * Index{count};
    const Index first = channels_first ? 4 : 2;
    require(std::ssize(all) == numbers + 4 &&
                join_dims(slice_dims(all, 0, first), slice_dims(all, first + numbers, numbers + 4)) == Dims(4),
            "explicit_paddings must be {} numbers, with 0 for the batch and the channels, but is {}", numbers + 4, all);
    return slice_dims(all, first, first + numbers);
  }

  int first_axis_;
};

struct VolumeConvolution {
  static constexpr std::string_view signature = "input: T, filter: T -> output: T";
  static constexpr DTypeSet types = dtypes::floats;
  static Attributes defaults() { return {{"data_format", "NDHWC"}, {"dilations", Dims(5, 1)}}; }

  /// A filter is the window, then the input channels of a group, then the output channels.
  static VolumeWindow window_of(const NodeView& op, const PartialShape& input, const PartialShape& filter) {
    const int count = filter.rank() - 2;
    const bool dilates = !op.attribute<Dims>("dilations").empty();
    VolumeWindow window(op, input, slice_dims(filter.dims(), 0, count),
                        dilates ? VolumeWindow::spatial(op, "dilations", count) : Dims(count, 1));
    if (is_known(window.channels) && is_known(filter[count])) {
      const Index groups = filter[count] > 0 ? window.channels / filter[count] : 0;
      require(groups > 0 && groups * filter[count] == window.channels &&
                  (!is_known(filter.back()) || filter.back() % groups == 0),
              "the channels of an input of shape {} do not fit a filter of shape {}", input, filter);
    }
    return window;
  }
};

struct ForwardVolumeConvolution : VolumeConvolution, AbsorbsPadding {
  using passes = PassList<FuseEpilogues>;
  /// TensorFlow's Conv3D has no explicit padding, but the planner may give it that of `Conv`.
  static bool absorb_padding(Attributes& attributes, const Dims& amounts) {
    const auto format = attributes.get<std::string>("data_format");
    const std::size_t axes = attributes.get<Dims>("strides").size();
    // With several batch axes, the attribute has no room for all the amounts.
    if (attributes.get<std::string>("padding") != "VALID" || amounts.size() != 2 * axes || axes < 3) return false;
    const std::size_t channels = format == "NCDHW" || format == "CHANNELS_FIRST" ? 2 : amounts.size() - 2;
    if (std::ranges::max(amounts) > WindowAxis::max_parameter ||
        std::max({amounts[0], amounts[1], amounts[channels], amounts[channels + 1]}) > 0) {
      return false;
    }
    attributes.set("padding", "EXPLICIT");
    attributes.set("explicit_paddings", amounts);
    return true;
  }
};

struct VolumePooling {
  static constexpr std::string_view signature = "input: T -> output: T";
  static constexpr DTypeSet types = dtypes::floats;
  static Attributes defaults() { return {{"data_format", "NDHWC"}}; }

  static VolumeWindow window_of(const NodeView& op, const PartialShape& input) {
    choice(op, "padding", {"SAME", "VALID"});
    return {op, input, VolumeWindow::spatial(op, "ksize", 3), Dims(3, 1)};
  }
  static void infer(Inference& op) {
    const VolumeWindow window = window_of(op, op.shape(0, 5));
    op.set_output(window.output_dims(window.channels));
  }
};

}  // namespace detail

namespace ops {

struct Conv3D : detail::ForwardVolumeConvolution {
  static constexpr std::string_view name = "Conv3D";
  static void infer(Inference& op) {
    const PartialShape filter = op.shape(1, 5);
    require(filter.back() != 0, "the filter cannot be empty, but its shape is {}", filter);
    op.set_output(window_of(op, op.shape(0, 5), filter).output_dims(filter.back()));
  }
  static void gradient(auto& op) {
    op.pass(0, op.make("Conv3DBackpropInputV2", {shape_of(op.input(0)), op.input(1), op.dy()}, op.attributes()));
    op.pass(1, op.make("Conv3DBackpropFilterV2", {op.input(0), shape_of(op.input(1)), op.dy()}, op.attributes()));
  }
};

/// A convolution over one, two or three spatial axes, after any number of batch axes.
struct Conv : detail::ForwardVolumeConvolution {
  static constexpr std::string_view name = "Conv";
  static constexpr DTypeSet types = dtypes::floats | DTypeSet{DType::int32};
  static Attributes defaults() {
    return {{"data_format", "CHANNELS_LAST"}, {"dilations", Dims{}}, {"explicit_paddings", Dims{}}, {"batch_dims", 1}};
  }
  static void infer(Inference& op) {
    const auto strides = op.attribute<Dims>("strides");
    const auto batch_rank = op.attribute<Index>("batch_dims");
    require(strides.size() >= 3 && strides.size() <= 5, "strides must be 3 to 5 numbers, but is {}", strides);
    require(batch_rank >= 0 && batch_rank < max_rank, "batch_dims cannot be {}", batch_rank);
    const PartialShape filter = op.shape(1, static_cast<int>(strides.size()));
    const PartialShape input = op.shape(0, static_cast<int>(batch_rank) + filter.rank() - 1);
    op.set_output(window_of(op, input, filter).output_dims(filter.back()));
  }
};

/// The gradient of Conv3D with respect to its input. A transposed convolution layer is this op too.
struct Conv3DBackpropInputV2 : detail::VolumeConvolution {
  static constexpr std::string_view name = "Conv3DBackpropInputV2";
  static constexpr std::string_view signature = "input_sizes: Tshape, filter: T, out_backprop: T -> output: T";
  static void infer(Inference& op) {
    const PartialShape filter = op.shape(1, 5);
    const PartialShape gradient = op.shape(2, 5);
    PartialShape volume = op.shape_from_tensor(0);
    if (!volume.has_rank()) volume = PartialShape::of_rank(5);
    require(volume.rank() == 5, "input_sizes must have 5 elements, but is {}", volume);
    const PartialShape expected = window_of(op, volume, filter).output_dims(filter.back());
    require(compatible(expected, gradient), "a volume of shape {} convolves to {}, not to {}", volume, expected,
            gradient);
    op.set_output(volume);
  }
  static void gradient(auto& op) {
    op.pass(1, op.make("Conv3DBackpropFilterV2", {op.dy(), shape_of(op.input(1)), op.input(2)}, op.attributes()));
    op.pass(2, op.make("Conv3D", {op.dy(), op.input(1)}, op.attributes()));
  }
};

struct AvgPool3D : detail::VolumePooling {
  static constexpr std::string_view name = "AvgPool3D";
  static constexpr bool averages = true;
  static void gradient(auto& op) {
    op.pass(0, op.make("AvgPool3DGrad", {shape_of(op.input()), op.dy()}, op.attributes()));
  }
};

struct MaxPool3D : detail::VolumePooling {
  static constexpr std::string_view name = "MaxPool3D";
  static constexpr bool averages = false;
  static void gradient(auto& op) {
    op.pass(0, op.make("MaxPool3DGrad", {op.input(), op.output(), op.dy()}, op.attributes()));
  }
};

}  // namespace ops

namespace detail {
using VolumeOps = OpList<ops::Conv3D, ops::Conv, ops::Conv3DBackpropInputV2, ops::AvgPool3D, ops::MaxPool3D>;
}  // namespace detail
}  // namespace runnel
