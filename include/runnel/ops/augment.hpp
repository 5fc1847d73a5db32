#pragma once

// What augmentation does to images: it warps them, and changes their colours.

#include <runnel/ops/op.hpp>

#include <string>

namespace runnel {
namespace detail {

/// Fails with `code` unless the last axis has three channels. The code is an argument because TensorFlow's ops differ
/// in it.
inline void check_three_channels(const PartialShape& images, Code code) {
  if (images.has_rank() && !compatible(images.back(), 3)) {
    fail(code, "the images must have 3 channels, but their shape is {}", images);
  }
}

struct ColorConversion {
  static constexpr std::string_view signature = "images: T -> output: T";
  static constexpr DTypeSet types = dtypes::floats;
  static void infer(Inference& op) {
    check_three_channels(op.shape_of_rank_at_least(0, 1), Code::failed_precondition);
    op.set_output(op.shape(0));
  }
};

}  // namespace detail

namespace ops {

struct ImageProjectiveTransformV2 {
  static constexpr std::string_view name = "ImageProjectiveTransformV2";
  static constexpr std::string_view signature =
      "images: dtype, transforms: float32, output_shape: int32 -> transformed_images: dtype";
  static constexpr DTypeSet types = dtypes::floats | dtypes::indices | DTypeSet{DType::uint8};
  static Attributes defaults() { return {{"fill_mode", "CONSTANT"}}; }
  static void infer(Inference& op) {
    const PartialShape images = op.shape(0, 4);
    const PartialShape transforms = op.shape(1, 2);
    require((compatible(transforms[0], 1) || compatible(transforms[0], images[0])) && compatible(transforms[1], 8),
            "the transforms must be 8 numbers for each image or for all, but their shape is {}", transforms);
    require(compatible(op.shape(2), {2}), "output_shape must have the shape [2], but has {}", op.shape(2));
    if (op.input_count() == 4) op.shape(3, 0);
    PartialShape size = op.shape_from_tensor(2);
    if (!size.has_rank()) size = PartialShape::of_rank(2);
    require(size.rank() == 2 && size[0] != 0 && size[1] != 0, "output_shape must be 2 positive numbers, but is {}",
            size);
    op.set_output({images[0], size[0], size[1], images[3]});
  }
  /// As in TensorFlow, the gradient is warped back, which is exact only for a transform that keeps areas and whole
  /// pixels. The transforms count as constants.
  static void gradient(auto& op) {
    const auto matrices = reshape(op.make("PadV2", {op.input(1), {{0, 0}, {0, 1}}, 1}), Dims{-1, 3, 3});
    const auto inverses = reshape(op.make("MatrixInverse", {matrices}), Dims{-1, 9});
    const auto back = slice(inverses, Dims{0, 0}, Dims{-1, 8}) / slice(inverses, Dims{0, 8}, Dims{-1, 1});
    Attributes attributes;
    for (const char* mode : {"interpolation", "fill_mode"})
      attributes.set(mode, op.template attribute<std::string>(mode));
    op.pass(0, op.make(name, {op.dy(), back, slice(shape_of(op.input()), Dims{1}, Dims{2})}, attributes));
  }
};

struct ImageProjectiveTransformV3 : ImageProjectiveTransformV2 {
  static constexpr std::string_view name = "ImageProjectiveTransformV3";
  static constexpr std::string_view signature =
      "images: dtype, transforms: float32, output_shape: int32, fill_value: float32 -> transformed_images: dtype";
};

struct AdjustContrastv2 {
  static constexpr std::string_view name = "AdjustContrastv2";
  static constexpr std::string_view signature = "images: T, contrast_factor: float32 -> output: T";
  static constexpr DTypeSet types = {DType::float16, DType::float32};
  static void infer(Inference& op) {
    op.shape(1, 0);
    op.set_output(op.shape_of_rank_at_least(0, 3));
  }
  static void gradient(auto& op) {
    const auto centred = op.input() - reduce_mean(op.input(), Dims{-3, -2}, true);
    op.pass(0, op.make(name, {op.dy(), op.input(1)}));
    op.pass(1, reduce_sum(cast(op.dy() * centred, DType::float32)));
  }
};

struct RGBToHSV : detail::ColorConversion {
  static constexpr std::string_view name = "RGBToHSV";
  /// The value is the top channel. The saturation is its range above the bottom channel, over the value. The hue turns
  /// with the difference between the other two channels, over six times that range.
  static void gradient(auto& op) {
    const auto rgb = op.input();
    const auto channel = [&](const auto& index) { return op.make("OneHot", {index, 3, 1, 0}, {{"T", rgb.dtype()}}); };
    const auto part = [&](const auto& hsv, int index) { return op.make("GatherV2", {hsv, Dims{index}, -1}); };
    const auto of_pixel = [&](const auto& weights) { return reduce_sum(rgb * weights, -1, true); };
    const auto over = [&](const auto& x, const auto& y) { return op.make("DivNoNan", {x, y}); };
    const auto top = channel(argmax(rgb, -1));
    const auto span = top - channel(argmax(-rgb, -1));
    const auto turn = op.make("Roll", {top, 1, -1}) - op.make("Roll", {top, 2, -1});
    const auto range = of_pixel(span);
    const auto hue = over(turn - over(of_pixel(turn), range) * span, 6 * range);
    const auto saturation = over(span - part(op.output(), 1) * top, part(op.output(), 2));
    op.pass(0, part(op.dy(), 0) * hue + part(op.dy(), 1) * saturation + part(op.dy(), 2) * top);
  }
};

struct HSVToRGB : detail::ColorConversion {
  static constexpr std::string_view name = "HSVToRGB";
};

struct AdjustHue {
  static constexpr std::string_view name = "AdjustHue";
  static constexpr std::string_view signature = "images: T, delta: float32 -> output: T";
  static constexpr DTypeSet types = AdjustContrastv2::types;
  static void infer(Inference& op) {
    AdjustContrastv2::infer(op);
    detail::check_three_channels(op.shape(0), Code::invalid_argument);
  }
};

struct AdjustSaturation : AdjustHue {
  static constexpr std::string_view name = "AdjustSaturation";
  static constexpr std::string_view signature = "images: T, scale: float32 -> output: T";
};

}  // namespace ops

namespace detail {
using AugmentOps = OpList<ops::ImageProjectiveTransformV2, ops::ImageProjectiveTransformV3, ops::AdjustContrastv2,
                          ops::RGBToHSV, ops::HSVToRGB, ops::AdjustHue, ops::AdjustSaturation>;
}  // namespace detail
}  // namespace runnel
