#pragma once

// Pooling over images, in NHWC or NCHW.

#include <runnel/ops/dimensions.hpp>
#include <runnel/ops/op.hpp>
#include <runnel/ops/window.hpp>

#include <algorithm>

namespace runnel {
namespace detail {

struct Pooling {
  static constexpr std::string_view signature = "input: T -> output: T";
  static Attributes defaults() { return {{"data_format", "NHWC"}, {"explicit_paddings", Dims{}}}; }

  static Window window_of(const NodeView& op, const PartialShape& image) {
    const Window window(op, image, spatial_attribute(op, "ksize"), spatial_attribute(op, "strides"), {1, 1});
    for (const WindowAxis& axis : {window.y, window.x}) {
      require(std::max(axis.pad_before, axis.pad_after) < axis.filter, "the padding must be smaller than the window");
    }
    return window;
  }
  static void infer(Inference& op) {
    const Window window = window_of(op, op.shape(0, 4));
    op.set_output(window.output_dims(window.channels));
  }
};

}  // namespace detail

namespace ops {

struct AvgPool : detail::Pooling {
  static constexpr std::string_view name = "AvgPool";
  static constexpr DTypeSet types = dtypes::floats;
};

struct MaxPool : detail::Pooling {
  static constexpr std::string_view name = "MaxPool";
  static constexpr DTypeSet types = dtypes::reals;

  /// The size of the window, if it moves along the channels alone and never overlaps; else 0.
  static Index channel_window(const detail::NodeView& op) {
    const auto size = op.attribute<Dims>("ksize");
    const bool along_channels = !detail::channels_first(op) && size == op.attribute<Dims>("strides") &&
                                size.size() == 4 && size == Dims{1, 1, 1, size[3]} && size[3] > 1;
    return along_channels ? size[3] : 0;
  }
  static void infer(Inference& op) {
    if (const Index size = channel_window(op); size > 0) {
      const PartialShape image = op.shape(0, 4);
      op.set_output(detail::with_dim(image.dims(), 3, detail::divide_dim(image[3], size)));
    } else {
      Pooling::infer(op);
    }
  }
};

}  // namespace ops

namespace detail {
using PoolOps = OpList<ops::AvgPool, ops::MaxPool>;
}  // namespace detail
}  // namespace runnel
