#pragma once

// Ops that make images from weighted pixels of others, or from their patches.

#include <runnel/detail/ops/operand_checks.hpp>
#include <runnel/detail/ops/window.hpp>
#include <runnel/ops/resize.hpp>

#include <string>

namespace runnel {
namespace detail {

/// The gradient of the images in input 0, given that of their patches. `window` has the attributes of
/// ExtractImagePatches.
auto gradient_of_patches(const auto& op, const auto& patches, const Attributes& window) {
  const auto shape = shape_of(op.input());
  const auto pixels = gather(shape, 1) * gather(shape, 2);
  // The pixels count from 1, so that the padding becomes -1.
  const auto numbers =
      op.make("Reshape", {op.make("Range", {1, pixels + 1, 1}), {1, gather(shape, 1), gather(shape, 2), 1}});
  const auto sources = reshape(op.make("ExtractImagePatches", {numbers}, window) - 1, Dims{-1});
  const auto taps = op.make("Reshape", {patches, {gather(shape, 0), element_count(sources), gather(shape, 3)}});
  const auto sums = op.make("UnsortedSegmentSum", {transpose(taps, Dims{1, 0, 2}), sources, pixels});
  return reshape(transpose(sums, Dims{1, 0, 2}), shape);
}

/// The node's attributes for a window of this size, without the dtype.
Attributes patch_window(const auto& op, const Dims& size) {
  Attributes window{{"ksizes", size}, {"padding", op.template attribute<std::string>("padding")}};
  for (const char* steps : {"strides", "rates"}) window.set(steps, op.template attribute<Dims>(steps));
  return window;
}

}  // namespace detail

namespace ops {

struct ResizeBicubic : detail::Resizing {
  static constexpr std::string_view name = "ResizeBicubic";
  static constexpr std::string_view signature = "images: T, size: int32 -> resized_images: float32";
  static void gradient(auto& op) { op.pass(0, op.make("ResizeBicubicGrad", {op.dy(), op.input()}, op.attributes())); }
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
  /// As in TensorFlow, the scale and the translation count as constants.
  static void gradient(auto& op) {
    const Attributes filter{{"kernel_type", op.template attribute<std::string>("kernel_type")},
                            {"antialias", op.template attribute<bool>("antialias")}};
    const auto images = cast(op.input(), DType::float32);
    op.pass(0, cast(op.make("ScaleAndTranslateGrad", {op.dy(), images, op.input(2), op.input(3)}, filter),
                    op.input().dtype()));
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
  /// As in TensorFlow, the boxes get the gradient of the bilinear method, whichever the node has.
  static void gradient(auto& op) {
    const auto images = op.input(0);
    const auto boxes = op.input(1);
    if (op.needs(0)) {
      const Attributes attributes{{"T", images.dtype()}, {"method", op.template attribute<std::string>("method")}};
      op.pass(0, op.make("CropAndResizeGradImage", {op.dy(), boxes, op.input(2), shape_of(images)}, attributes));
    }
    op.pass(1, op.make("CropAndResizeGradBoxes", {op.dy(), images, boxes, op.input(2)}));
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
  static void gradient(auto& op) {
    op.pass(0,
            detail::gradient_of_patches(op, op.dy(), detail::patch_window(op, op.template attribute<Dims>("ksizes"))));
  }
};

}  // namespace ops

namespace detail {
using ResampleOps =
    OpList<ops::ResizeBicubic, ops::ResizeArea, ops::ScaleAndTranslate, ops::CropAndResize, ops::ExtractImagePatches>;
}  // namespace detail
}  // namespace runnel
