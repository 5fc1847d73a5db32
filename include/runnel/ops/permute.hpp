#pragma once

// Ops that put the elements of a tensor in another order.

#include <runnel/detail/ops/dimensions.hpp>
#include <runnel/detail/ops/window.hpp>
#include <runnel/ops/op.hpp>
#include <runnel/ops/pad.hpp>

#include <algorithm>

namespace runnel {
namespace detail {

/// Moves square blocks between the image and the channels.
struct DepthBlocks {
  static constexpr std::string_view signature = "input: T -> output: T";
  static Attributes defaults() { return {{"data_format", "NHWC"}}; }

  static Index block_size(const NodeView& op) {
    const auto size = op.attribute<Index>("block_size");
    require(size >= 2, "the block size must be at least 2, but is {}", size);
    return size;
  }

 protected:
  using Scale = Index (*)(Index, Index);

  static void infer_with(Inference& op, Scale image, Scale depth) {
    Dims dims = op.shape(0, 4).dims();
    const Index block = block_size(op);
    const int channels = channels_first(op) ? 1 : 3;
    for (int axis = 1; axis < 4; ++axis) {
      dims[axis] = axis == channels ? depth(dims[axis], multiply_dims(block, block)) : image(dims[axis], block);
    }
    op.set_output(dims);
  }
};

/// Moves blocks of any shape between the space axes and the batch.
struct BatchBlocks {
  Dims block;
  Dims amounts;  // of padding or cropping, for every axis of the input
  Index block_size = 1;

  /// The first versions of the ops have an attribute in place of the input `block_shape`.
  static Dims square_block(const NodeView& op) { return {DepthBlocks::block_size(op), DepthBlocks::block_size(op)}; }

  /// Sets the output's rank, and gives the blocks if they are known.
  static std::optional<BatchBlocks> infer(Inference& op) {
    const std::optional<Dims> block = op.input_count() > 2 ? op.vector(1) : square_block(op);
    const std::optional<Dims> amounts = padding_amounts(op, op.input_count() - 1);
    op.set_output(only_rank(op.shape(0)));
    if (!block || !amounts || !op.shape(0).has_rank()) return std::nullopt;
    return BatchBlocks(op.shape(0), *block, *amounts);
  }

  BatchBlocks(const PartialShape& input, Dims block_shape, const Dims& space_amounts)
      : block(std::move(block_shape)), amounts(join_dims({0, 0}, space_amounts)) {
    require(space_amounts.size() == 2 * block.size() && input.rank() > std::ssize(block),
            "the block {} does not fit the amounts {} and an input of shape {}", block, space_amounts, input);
    for (const Index size : block) {
      require(size >= 1, "the block {} must be positive", block);
      block_size = multiply_dims(block_size, size);
    }
    amounts.resize(2 * input.dims().size());
  }
};

}  // namespace detail

namespace ops {

struct Transpose {
  using passes = detail::PassList<detail::FoldTransposes, detail::FoldWeights>;
  static constexpr std::string_view name = "Transpose";
  static constexpr std::string_view signature = "x: T, perm: Tperm -> y: T";
  static void infer(Inference& op) {
    const std::optional<Dims> order = op.vector(1);
    op.set_output(detail::only_rank(op.shape(0)));
    if (!order) return;
    const PartialShape input = op.shape(0, static_cast<int>(order->size()));
    detail::mark_axes(*order, input.rank());
    Dims dims;
    for (const Index axis : *order) dims.push_back(input[detail::normalize_axis(axis, input.rank())]);
    op.set_output(dims);
  }
  static void gradient(auto& op) {
    const auto order = op.make("FloorMod", {cast(op.input(1), DType::int32), rank_of(op.input())});
    op.pass(0, op.make(op.type(), {op.dy(), op.make("InvertPermutation", {order})}));
  }
};

struct ConjugateTranspose : Transpose {
  static constexpr std::string_view name = "ConjugateTranspose";
};

struct Reverse {
  static constexpr std::string_view name = "Reverse";
  static constexpr std::string_view signature = "tensor: T, dims: bool -> output: T";
  static void infer(Inference& op) {
    const PartialShape& input = op.shape(0);
    require(compatible(op.shape(1, 1)[0], input.rank()), "dims of shape {} do not fit the shape {}", op.shape(1),
            input);
    op.set_output(input);
  }
  static void gradient(auto& op) { op.pass(0, op.make(name, {op.dy(), op.input(1)})); }
};

struct ReverseV2 {
  static constexpr std::string_view name = "ReverseV2";
  static constexpr std::string_view signature = "tensor: T, axis: Tidx -> output: T";
  static void infer(Inference& op) {
    const std::optional<Dims> axes = op.vector(1);
    if (axes && op.shape(0).rank() > 0) detail::mark_axes(*axes, op.shape(0).rank());
    op.set_output(op.shape(0));
  }
  static void gradient(auto& op) { op.pass(0, op.make(name, {op.dy(), op.input(1)})); }
};

struct DepthToSpace : detail::DepthBlocks {
  static constexpr std::string_view name = "DepthToSpace";
  static void infer(Inference& op) { infer_with(op, detail::multiply_dims, detail::divide_dim); }
  static void gradient(auto& op) { op.pass(0, op.make("SpaceToDepth", {op.dy()}, op.attributes())); }
};

struct SpaceToDepth : detail::DepthBlocks {
  static constexpr std::string_view name = "SpaceToDepth";
  static void infer(Inference& op) { infer_with(op, detail::divide_dim, detail::multiply_dims); }
  static void gradient(auto& op) { op.pass(0, op.make("DepthToSpace", {op.dy()}, op.attributes())); }
};

struct SpaceToBatchND {
  static constexpr std::string_view name = "SpaceToBatchND";
  static constexpr std::string_view signature = "input: T, block_shape: Tblock_shape, paddings: Tpaddings -> output: T";
  static constexpr DTypeSet types = dtypes::numbers | dtypes::booleans;
  static void infer(Inference& op) {
    const auto blocks = detail::BatchBlocks::infer(op);
    if (!blocks) return;
    Dims dims = detail::padded_dims(op.shape(0).dims(), blocks->amounts);
    dims[0] = detail::multiply_dims(dims[0], blocks->block_size);
    for (std::size_t i = 0; i < blocks->block.size(); ++i) {
      dims[i + 1] = detail::divide_dim(dims[i + 1], blocks->block[i]);
    }
    op.set_output(dims);
  }
  static void gradient(auto& op) { op.pass(0, op.make("BatchToSpaceND", {op.dy(), op.input(1), op.input(2)})); }
};

struct BatchToSpaceND {
  using passes = detail::PassList<detail::DilateConvolutions, detail::DilateSizedConvolutions>;
  static constexpr std::string_view name = "BatchToSpaceND";
  static constexpr std::string_view signature = "input: T, block_shape: Tblock_shape, crops: Tcrops -> output: T";
  static constexpr DTypeSet types = SpaceToBatchND::types;
  static void infer(Inference& op) {
    const auto blocks = detail::BatchBlocks::infer(op);
    if (!blocks) return;
    Dims dims = op.shape(0).dims();
    dims[0] = detail::divide_dim(dims[0], blocks->block_size);
    for (std::size_t axis = 1; axis <= blocks->block.size(); ++axis) {
      const Index whole = detail::multiply_dims(dims[axis], blocks->block[axis - 1]);
      const Index cropped = detail::add_dims(blocks->amounts[2 * axis], blocks->amounts[2 * axis + 1]);
      require(!is_known(whole) || cropped <= whole, "cannot crop {} from a dimension of {}", cropped, whole);
      dims[axis] = is_known(whole) ? whole - cropped : unknown_dim;
    }
    op.set_output(dims);
  }
  static void gradient(auto& op) { op.pass(0, op.make("SpaceToBatchND", {op.dy(), op.input(1), op.input(2)})); }
};

struct SpaceToBatch : SpaceToBatchND {
  static constexpr std::string_view name = "SpaceToBatch";
  static constexpr std::string_view signature = "input: T, paddings: Tpaddings -> output: T";
  static void infer(Inference& op) {
    op.shape(0, 4);
    SpaceToBatchND::infer(op);
  }
  static void gradient(auto& op) {
    op.pass(0, op.make("BatchToSpaceND", {op.dy(), Dims(2, op.template attribute<Index>("block_size")), op.input(1)}));
  }
};

struct BatchToSpace : BatchToSpaceND {
  static constexpr std::string_view name = "BatchToSpace";
  static constexpr std::string_view signature = "input: T, crops: Tidx -> output: T";
  static void infer(Inference& op) {
    op.shape(0, 4);
    BatchToSpaceND::infer(op);
  }
  static void gradient(auto& op) {
    op.pass(0, op.make("SpaceToBatchND", {op.dy(), Dims(2, op.template attribute<Index>("block_size")), op.input(1)}));
  }
};

}  // namespace ops

namespace detail {
using PermuteOps =
    OpList<ops::Transpose, ops::ConjugateTranspose, ops::Reverse, ops::ReverseV2, ops::DepthToSpace, ops::SpaceToDepth,
           ops::SpaceToBatch, ops::SpaceToBatchND, ops::BatchToSpace, ops::BatchToSpaceND>;
}  // namespace detail
}  // namespace runnel
