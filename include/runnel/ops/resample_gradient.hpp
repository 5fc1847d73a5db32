#pragma once

// The ops that take a gradient back through the resampling of images.

#include <runnel/detail/ops/operand_checks.hpp>
#include <runnel/ops/array_gradient.hpp>
#include <runnel/ops/layer_gradient.hpp>
#include <runnel/ops/resample.hpp>

namespace runnel {
namespace detail {

/// Checks that input 0 is the gradient of crops from `images`, whose boxes and image indices start at `boxes_input`.
/// Returns the number of boxes.
inline Index check_crop_gradient(const Inference& op, const PartialShape& images, int boxes_input) {
  const PartialShape crops = op.shape(0, 4);
  const PartialShape boxes = op.shape(boxes_input, 2);
  common_length(boxes[1], 4, "coordinates", "sides of a box");
  require(crops[1] != 0 && crops[2] != 0 && images[1] != 0 && images[2] != 0 && compatible(crops[3], images[3]),
          "crops of shape {} cannot come from images of shape {}", crops, images);
  const Index count = common_length(op.shape(boxes_input + 1, 1)[0], boxes[0], "image indices", "boxes");
  return common_length(crops[0], count, "crops", "boxes");
}

}  // namespace detail

namespace ops {

struct ResizeBicubicGrad : ResizeBilinearGrad {
  static constexpr std::string_view name = "ResizeBicubicGrad";
};

struct ScaleAndTranslateGrad {
  static constexpr std::string_view name = "ScaleAndTranslateGrad";
  static constexpr std::string_view signature =
      "grads: T, original_image: T, scale: float32, translation: float32 -> output: T";
  static constexpr DTypeSet types = {DType::float32};
  static Attributes defaults() { return ScaleAndTranslate::defaults(); }
  static void infer(Inference& op) {
    for (const int input : {2, 3}) detail::common_length(op.shape(input, 1)[0], 2, "scales or translations", "axes");
    ResizeBilinearGrad::infer_images(op);
  }
};

struct CropAndResizeGradImage {
  static constexpr std::string_view name = "CropAndResizeGradImage";
  static constexpr std::string_view signature =
      "grads: float32, boxes: float32, box_ind: int32, image_size: int32 -> output: T";
  static constexpr DTypeSet types = dtypes::floats;
  static Attributes defaults() { return {{"method", "bilinear"}}; }
  static void infer(Inference& op) {
    const PartialShape images = detail::listed_shape(op, 3, 4);
    detail::check_crop_gradient(op, images, 1);
    op.set_output(images);
  }
};

struct CropAndResizeGradBoxes {
  static constexpr std::string_view name = "CropAndResizeGradBoxes";
  static constexpr std::string_view signature =
      "grads: float32, image: T, boxes: float32, box_ind: int32 -> output: float32";
  static constexpr DTypeSet types = dtypes::reals;
  static Attributes defaults() { return CropAndResizeGradImage::defaults(); }
  static void infer(Inference& op) {
    detail::choice(op, "method", {"bilinear"});
    op.set_output({detail::check_crop_gradient(op, op.shape(1, 4), 2), 4});
  }
};

}  // namespace ops

namespace detail {
using ResampleGradientOps = OpList<ops::ResizeBicubicGrad, ops::ScaleAndTranslateGrad, ops::CropAndResizeGradImage,
                                   ops::CropAndResizeGradBoxes>;
}  // namespace detail
}  // namespace runnel
