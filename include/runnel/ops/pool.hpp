#pragma once

// Pooling over images, in NHWC or NCHW.

#include <runnel/detail/ops/dimensions.hpp>
#include <runnel/detail/ops/window.hpp>
#include <runnel/ops/op.hpp>

#include <algorithm>
#include <optional>
#include <string>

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
  static void gradient(auto& op) {
    op.pass(0, op.make("AvgPoolGrad", {shape_of(op.input()), op.dy()}, op.attributes()));
  }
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
  static Dims pooled(const detail::NodeView& op, const PartialShape& image) {
    if (const Index size = channel_window(op); size > 0)
      return detail::with_dim(image.dims(), 3, detail::divide_dim(image[3], size));
    const detail::Window window = window_of(op, image);
    return window.output_dims(window.channels);
  }
  static void infer(Inference& op) { op.set_output(pooled(op, op.shape(0, 4))); }
  static void gradient(auto& op) {
    const auto x = op.input();
    const auto size = op.template attribute<Dims>("ksize");
    if (size.size() != 4 || size[3] == 1 || op.template attribute<std::string>("data_format") != "NHWC") {
      return op.pass(0, op.make("MaxPoolGrad", {x, op.output(), op.dy()}, op.attributes()));
    }
    // MaxPoolGrad cannot pool over channels, so that gradient is built from other ops.
    const auto windows = reshape(x, Dims{-1, size[3]});
    const auto chosen = op.make("OneHot", {argmax(windows), size[3], 1, 0}, {{"T", x.dtype()}});
    op.pass(0, reshape(chosen * reshape(op.dy(), Dims{-1, 1}), shape_of(x)));
  }
};

/// MaxPool, with two of its attributes as inputs.
struct MaxPoolV2 : MaxPool {
  static constexpr std::string_view name = "MaxPoolV2";
  static constexpr std::string_view signature = "input: T, ksize: int32, strides: int32 -> output: T";

  /// Returns `use(node)`, where `node` is an equivalent MaxPool that has the window's size and strides as attributes.
  template <class Use>
  static auto as_max_pool(const detail::NodeView& op, const Dims& size, const Dims& strides, const Use& use) {
    const Attributes attributes{{"ksize", size},
                                {"strides", strides},
                                {"padding", detail::choice(op, "padding", {"SAME", "VALID"})},
                                {"data_format", op.attribute<std::string>("data_format")}};
    return use(detail::NodeView({attributes, {}, {}, {}, [](int /*position*/) {}}));
  }
  static void infer(Inference& op) {
    const PartialShape image = op.shape(0, 4);
    const std::optional<Dims> size = op.vector(1);
    const std::optional<Dims> strides = op.vector(2);
    op.set_output(detail::only_rank(image));
    if (!size || !strides) return;
    op.set_output(as_max_pool(op, *size, *strides, [&](const detail::NodeView& node) { return pooled(node, image); }));
  }
  static void gradient(auto& op) {
    op.pass(0, op.make("MaxPoolGradV2", {op.input(), op.output(), op.dy(), op.input(1), op.input(2)}, op.attributes()));
  }
};

}  // namespace ops

namespace detail {
using PoolOps = OpList<ops::AvgPool, ops::MaxPool, ops::MaxPoolV2>;
}  // namespace detail
}  // namespace runnel
