#pragma once

// Ops that pick slices by index.

#include <runnel/detail/ops/dimensions.hpp>
#include <runnel/ops/op.hpp>

namespace runnel {
namespace detail {

struct GatherAxes {
  int axis;
  int batch_dims;

  GatherAxes(const PartialShape& params, const PartialShape& indices, Index given_axis, Index given_batch_dims)
      : axis(normalize_axis(given_axis, params.rank())),
        batch_dims(static_cast<int>(given_batch_dims < 0 ? given_batch_dims + indices.rank() : given_batch_dims)) {
    require(given_batch_dims >= -indices.rank() && given_batch_dims <= indices.rank() && batch_dims <= axis,
            "batch_dims cannot be {}, with axis {} and indices of shape {}", given_batch_dims, given_axis, indices);
  }

  Dims output(const PartialShape& params, const PartialShape& indices) const {
    const PartialShape batch =
        merge_shapes(slice_dims(params.dims(), 0, batch_dims), slice_dims(indices.dims(), 0, batch_dims));
    const Dims outer = join_dims(batch.dims(), slice_dims(params.dims(), batch_dims, axis));
    return join_dims(join_dims(outer, slice_dims(indices.dims(), batch_dims, indices.rank())),
                     slice_dims(params.dims(), axis + 1, params.rank()));
  }
};

/// What is known of some elements of a shape, which is how `tf.tensordot` takes its sizes.
inline SymbolicElements gathered_elements(Inference& op) {
  if (!could_be_shape(op.dtype(0), op.shape(0))) return {};
  const SymbolicElements all = internals(op).symbolic_elements(0);
  SymbolicElements gathered;
  for (const Index index : op.integers(1).value_or(Dims())) {
    if (index < 0 || index >= std::ssize(all)) return {};
    gathered.push_back(all[index]);
  }
  return gathered;
}

/// The gradient of gathering rows of input 0. It must be an UnsortedSegmentSum, since that is the op which the
/// optimisers' `sparse_rows` recognises as a sparse gradient.
void pass_to_rows(auto& op, const auto& indices) {
  op.pass(0, op.make("UnsortedSegmentSum", {op.dy(), indices, gather(shape_of(op.input(), DType::int64), 0)}));
}

/// The gradient of gathering along any axis, which must not be negative. It gathers the slices' own numbers in the same
/// way, to learn which slice each part of the gradient belongs to.
void pass_to_gathered(auto& op, const auto& indices, const auto& axis, Index batch_dims) {
  const auto shape = shape_of(op.input());
  const auto leading = slice(shape, Dims{0}, expand_dims(axis + 1, 0));
  const auto count = op.make("Prod", {leading, 0});
  const auto numbers = reshape(op.make("Range", {0, count, 1}), leading);
  const auto sources = op.make("GatherV2", {numbers, indices, axis}, {{"batch_dims", batch_dims}});
  op.pass(0, reshape(op.make("UnsortedSegmentSum", {op.dy(), sources, count}), shape));
}

}  // namespace detail

namespace ops {

struct Gather : detail::KnowsElements {
  using passes = detail::PassList<detail::FoldWeights>;
  static constexpr std::string_view name = "Gather";
  static constexpr std::string_view signature = "params: Tparams, indices: Tindices -> output: Tparams";
  static void infer(Inference& op) {
    const PartialShape& params = op.shape_of_rank_at_least(0, 1);
    if (!params.has_rank() || !op.shape(1).has_rank()) return;
    op.set_output(detail::GatherAxes(params, op.shape(1), 0, 0).output(params, op.shape(1)));
  }
  static detail::SymbolicElements known_elements(Inference& op, int /*output*/) {
    return detail::gathered_elements(op);
  }
  static void gradient(auto& op) { detail::pass_to_rows(op, op.input(1)); }
};

struct GatherV2 : detail::KnowsElements {
  using passes = detail::PassList<detail::FoldWeights>;
  static constexpr std::string_view name = "GatherV2";
  static constexpr std::string_view signature = "params: Tparams, indices: Tindices, axis: Taxis -> output: Tparams";
  static Attributes defaults() { return {{"batch_dims", 0}}; }
  static void infer(Inference& op) {
    const PartialShape& params = op.shape_of_rank_at_least(0, 1);
    op.shape(2, 0);
    const std::optional<Index> axis = op.integer(2);
    if (!params.has_rank() || !op.shape(1).has_rank()) return;
    // The rank is the same for any axis, and the last one fits every `batch_dims`.
    const Dims dims = detail::GatherAxes(params, op.shape(1), axis.value_or(-1), op.attribute<Index>("batch_dims"))
                          .output(params, op.shape(1));
    op.set_output(axis ? PartialShape(dims) : PartialShape::of_rank(std::ssize(dims)));
  }
  static detail::SymbolicElements known_elements(Inference& op, int /*output*/) {
    return detail::gathered_elements(op);
  }
  static void gradient(auto& op) {
    const auto batch_dims = op.template attribute<Index>("batch_dims");
    if (batch_dims == 0 && op.integers(2) == Dims{0}) return detail::pass_to_rows(op, op.input(1));
    detail::pass_to_gathered(op, op.input(1),
                             op.make("FloorMod", {cast(op.input(2), DType::int32), rank_of(op.input())}), batch_dims);
  }
};

struct GatherNd {
  static constexpr std::string_view name = "GatherNd";
  static constexpr std::string_view signature = "params: Tparams, indices: Tindices -> output: Tparams";
  static Attributes defaults() { return {{"bad_indices_policy", ""}}; }
  static void infer(Inference& op) {
    const PartialShape& params = op.shape_of_rank_at_least(0, 1);
    const PartialShape& indices = op.shape_of_rank_at_least(1, 1);
    if (!params.has_rank() || !indices.has_rank() || !is_known(indices.back())) return;
    require(indices.back() <= params.rank(), "indices of shape {} go deeper than params of shape {}", indices, params);
    op.set_output(detail::join_dims(detail::erase_dim(indices.dims(), indices.rank() - 1),
                                    detail::slice_dims(params.dims(), indices.back(), params.rank())));
  }
  static void gradient(auto& op) {
    const auto indices = op.input(1);
    // A leading axis is added, so that a single index needs no case of its own.
    op.pass(0, op.make("ScatterNd",
                       {expand_dims(indices, 0), expand_dims(op.dy(), 0), shape_of(op.input(), indices.dtype())}));
  }
};

}  // namespace ops

namespace detail {
using GatherOps = OpList<ops::Gather, ops::GatherV2, ops::GatherNd>;
}  // namespace detail
}  // namespace runnel
