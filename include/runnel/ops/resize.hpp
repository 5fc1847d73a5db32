#pragma once

// Ops that change the size of images.

#include <runnel/ops/op.hpp>

namespace runnel {
namespace detail {

struct Resizing {
  static constexpr DTypeSet types = dtypes::reals;
  static Attributes defaults() { return {{"align_corners", false}, {"half_pixel_centers", false}}; }
  static void check_corners(const NodeView& op) {
    require(!op.attribute<bool>("align_corners") || !op.attribute<bool>("half_pixel_centers"),
            "align_corners and half_pixel_centers cannot both be set");
  }
  static void infer(Inference& op) {
    check_corners(op);
    infer_size(op);
  }
  static void infer_size(Inference& op) {
    const PartialShape images = op.shape(0, 4);
    require(compatible(op.shape(1, 1)[0], 2), "the size must have 2 elements, but its shape is {}", op.shape(1));
    PartialShape size = op.shape_from_tensor(1);
    if (!size.has_rank()) size = PartialShape::of_rank(2);
    require(size[0] != 0 && size[1] != 0 && images[1] != 0 && images[2] != 0, "cannot resize images of shape {} to {}",
            images, size);
    op.set_output({images[0], size[0], size[1], images[3]});
  }
};

}  // namespace detail

namespace ops {

struct ResizeBilinear : detail::Resizing {
  static constexpr std::string_view name = "ResizeBilinear";
  static constexpr std::string_view signature = "images: T, size: int32 -> resized_images: float32";
  static void gradient(auto& op) { op.pass(0, op.make("ResizeBilinearGrad", {op.dy(), op.input()}, op.attributes())); }
};

struct ResizeNearestNeighbor : detail::Resizing {
  static constexpr std::string_view name = "ResizeNearestNeighbor";
  static constexpr std::string_view signature = "images: T, size: int32 -> resized_images: T";
  static void gradient(auto& op) {
    const auto size = slice(shape_of(op.input()), Dims{1}, Dims{2});
    op.pass(0, op.make("ResizeNearestNeighborGrad", {op.dy(), size}, op.attributes()));
  }
};

}  // namespace ops

namespace detail {
using ResizeOps = OpList<ops::ResizeBilinear, ops::ResizeNearestNeighbor>;
}  // namespace detail
}  // namespace runnel
