#pragma once

// What augmentation does to images: it warps them, and changes their colours.

#include <runnel/ops/op.hpp>

namespace runnel {
namespace detail {

/// Fails with `code` unless the last axis has three channels. The code is an argument because TensorFlow's ops differ
/// in it.
inline void check_three_channels(const PartialShape& images, Code code) {
  if (images.has_rank() && !compatible(images.back(), 3)) {
    fail(code, "the images must have 3 channels, but their shape is {}", images);
  }
}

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
};

struct RGBToHSV {
  static constexpr std::string_view name = "RGBToHSV";
  static constexpr std::string_view signature = "images: T -> output: T";
  static constexpr DTypeSet types = dtypes::floats;
  static void infer(Inference& op) {
    detail::check_three_channels(op.shape_of_rank_at_least(0, 1), Code::failed_precondition);
    op.set_output(op.shape(0));
  }
};

struct HSVToRGB : RGBToHSV {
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
