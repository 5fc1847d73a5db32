#pragma once

// Ops that pick slices by index.

#include <runnel/ops/dimensions.hpp>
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

}  // namespace detail

namespace ops {

struct Gather {
  static constexpr std::string_view name = "Gather";
  static constexpr std::string_view signature = "params: Tparams, indices: Tindices -> output: Tparams";
  static void infer(Inference& op) {
    const PartialShape& params = op.shape_of_rank_at_least(0, 1);
    if (!params.has_rank() || !op.shape(1).has_rank()) return;
    op.set_output(detail::GatherAxes(params, op.shape(1), 0, 0).output(params, op.shape(1)));
  }
};

struct GatherV2 {
  static constexpr std::string_view name = "GatherV2";
  static constexpr std::string_view signature = "params: Tparams, indices: Tindices, axis: Taxis -> output: Tparams";
  static Attributes defaults() { return {{"batch_dims", 0}}; }
  static void infer(Inference& op) {
    const PartialShape& params = op.shape_of_rank_at_least(0, 1);
    op.shape(2, 0);
    const std::optional<Index> axis = op.integer(2);
    if (!axis || !params.has_rank() || !op.shape(1).has_rank()) return;
    op.set_output(
        detail::GatherAxes(params, op.shape(1), *axis, op.attribute<Index>("batch_dims")).output(params, op.shape(1)));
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
};

}  // namespace ops

namespace detail {
using GatherOps = OpList<ops::Gather, ops::GatherV2, ops::GatherNd>;
}  // namespace detail
}  // namespace runnel
