#pragma once

// The ops that take a gradient back through a slice, a mirror or a change of size.

#include <runnel/detail/ops/dimensions.hpp>
#include <runnel/ops/op.hpp>
#include <runnel/ops/pad.hpp>
#include <runnel/ops/resize.hpp>
#include <runnel/ops/slice.hpp>

namespace runnel {
namespace ops {

struct StridedSliceGrad {
  static constexpr std::string_view name = "StridedSliceGrad";
  static constexpr std::string_view signature =
      "shape: Index, begin: Index, end: Index, strides: Index, dy: T -> output: T";
  static Attributes defaults() { return StridedSlice::defaults(); }
  static void infer(Inference& op) {
    op.shape(0, 1);
    const PartialShape whole = op.shape_from_tensor(0);
    if (const auto spec = StridedSlice::known_spec(op, whole)) {
      require(compatible(op.shape(4), spec->output), "the slice's shape is {}, but its gradient's is {}",
              PartialShape(spec->output), op.shape(4));
    }
    op.set_output(whole);
  }
  static void gradient(auto& op) {
    op.pass(4, op.make("StridedSlice", {op.dy(), op.input(1), op.input(2), op.input(3)}, op.attributes()));
  }
};

struct MirrorPadGrad {
  static constexpr std::string_view name = "MirrorPadGrad";
  static constexpr std::string_view signature = MirrorPad::signature;
  static constexpr DTypeSet types = dtypes::inexact | dtypes::indices;
  static void infer(Inference& op) {
    const Index edge = MirrorPad::skipped(op);
    const std::optional<Dims> amounts = detail::padding_amounts(op, 1);
    op.set_output(detail::only_rank(op.shape(0)));
    if (!amounts) return;
    Dims dims = op.shape(0, static_cast<int>(amounts->size() / 2)).dims();
    for (std::size_t axis = 0; axis < dims.size(); ++axis) {
      const auto [less, more] = std::minmax((*amounts)[2 * axis], (*amounts)[2 * axis + 1]);
      const Index added = detail::add_dims(less, more);
      require(!is_known(dims[axis]) || (added <= dims[axis] && more <= std::max<Index>(dims[axis] - added - edge, 0)),
              "a dimension of {} cannot come from mirroring {} and {} elements", dims[axis], less, more);
      dims[axis] = is_known(dims[axis]) ? dims[axis] - added : unknown_dim;
    }
    op.set_output(dims);
  }
  static void gradient(auto& op) { op.pass(0, op.make("MirrorPad", {op.dy(), op.input(1)}, op.attributes())); }
};

struct ResizeBilinearGrad {
  static constexpr std::string_view name = "ResizeBilinearGrad";
  static constexpr std::string_view signature = "grads: float32, original_image: T -> output: T";
  static constexpr DTypeSet types = dtypes::floats;
  static Attributes defaults() { return detail::Resizing::defaults(); }
  static void infer(Inference& op) {
    detail::Resizing::check_corners(op);
    infer_images(op);
  }
  static void infer_images(Inference& op) {
    const PartialShape resized = op.shape(0, 4);
    const PartialShape images = op.shape(1, 4);
    require(compatible(resized[0], images[0]) && compatible(resized[3], images[3]) && resized[1] != 0 &&
                resized[2] != 0 && images[1] != 0 && images[2] != 0,
            "images of shape {} cannot have been resized to {}", images, resized);
    op.set_output(images);
  }
};

struct ResizeNearestNeighborGrad : detail::Resizing {
  static constexpr std::string_view name = "ResizeNearestNeighborGrad";
  static constexpr std::string_view signature = "grads: T, size: int32 -> output: T";
  static constexpr DTypeSet types = dtypes::floats | DTypeSet{DType::int32};
};

}  // namespace ops

namespace detail {
using ArrayGradientOps =
    OpList<ops::StridedSliceGrad, ops::MirrorPadGrad, ops::ResizeBilinearGrad, ops::ResizeNearestNeighborGrad>;
}  // namespace detail
}  // namespace runnel
