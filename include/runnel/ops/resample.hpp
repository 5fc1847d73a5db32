#pragma once

// Ops that make images from weighted pixels of others, or from their patches.

#include <runnel/detail/ops/operand_checks.hpp>
#include <runnel/detail/ops/window.hpp>
#include <runnel/ops/resize.hpp>

namespace runnel {
namespace ops {

struct ResizeBicubic : detail::Resizing {
  static constexpr std::string_view name = "ResizeBicubic";
  static constexpr std::string_view signature = "images: T, size: int32 -> resized_images: float32";
};

struct ResizeArea : detail::Resizing {
  static constexpr std::string_view name = "ResizeArea";
  static constexpr std::string_view signature = "images: T, size: int32 -> resized_images: float32";
};

struct ScaleAndTranslate {
  static constexpr std::string_view name = "ScaleAndTranslate";
  static constexpr std::string_view signature =
      "images: T, size: int32, scale: float32, translation: float32 -> resized_images: float32";
  static constexpr DTypeSet types = dtypes::reals;
  static Attributes defaults() { return {{"kernel_type", "lanczos3"}, {"antialias", true}}; }
  static void infer(Inference& op) {
    for (const int input : {2, 3}) detail::common_length(op.shape(input, 1)[0], 2, "scales or translations", "axes");
    detail::Resizing::infer_size(op);
  }
};

struct CropAndResize {
  static constexpr std::string_view name = "CropAndResize";
  static constexpr std::string_view signature =
      "image: T, boxes: float32, box_ind: int32, crop_size: int32 -> crops: float32";
  static constexpr DTypeSet types = dtypes::reals;
  static Attributes defaults() { return {{"method", "bilinear"}, {"extrapolation_value", 0.0F}}; }
  static void infer(Inference& op) {
    const PartialShape images = op.shape(0, 4);
    const PartialShape boxes = op.shape(1, 2);
    detail::common_length(boxes[1], 4, "coordinates", "sides of a box");
    const Index count = detail::common_length(op.shape(2, 1)[0], boxes[0], "image indices", "boxes");
    detail::common_length(op.shape(3, 1)[0], 2, "sizes", "axes");
    PartialShape size = op.shape_from_tensor(3);
    if (!size.has_rank()) size = PartialShape::of_rank(2);
    require(size[0] != 0 && size[1] != 0 && images[1] != 0 && images[2] != 0,
            "cannot take crops of {} from images of shape {}", size, images);
    op.set_output({count, size[0], size[1], images[3]});
  }
};

struct ExtractImagePatches {
  static constexpr std::string_view name = "ExtractImagePatches";
  static constexpr std::string_view signature = "images: T -> patches: T";
  static constexpr DTypeSet types = dtypes::all - dtypes::strings;
  // TensorFlow's op has no data_format: it is always this one.
  static Attributes defaults() { return {{"data_format", "NHWC"}}; }

  static detail::Window window(const detail::NodeView& op, const PartialShape& images) {
    detail::choice(op, "data_format", {"NHWC"});
    for (const std::string_view attribute : {"ksizes", "strides", "rates"}) {
      const auto values = op.attribute<Dims>(attribute);
      if (values.size() == 4 && std::min(values[1], values[2]) < 1)
        fail(Code::out_of_range, "{} cannot be {}", attribute, values);
    }
    return {op, images, detail::spatial_attribute(op, "ksizes"), detail::spatial_attribute(op, "strides"),
            detail::spatial_attribute(op, "rates")};
  }
  static void infer(Inference& op) {
    const detail::Window patch = window(op, op.shape(0, 4));
    op.set_output(patch.output_dims(detail::multiply_dims(patch.y.filter * patch.x.filter, patch.channels)));
  }
};

}  // namespace ops

namespace detail {
using ResampleOps =
    OpList<ops::ResizeBicubic, ops::ResizeArea, ops::ScaleAndTranslate, ops::CropAndResize, ops::ExtractImagePatches>;
}  // namespace detail
}  // namespace runnel
