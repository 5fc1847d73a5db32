// The ops that pick elements by the values of a tensor, or by a table.

#include "movement_plan.hpp"

#include <runnel/kernels/cpu/resize.hpp>
#include <runnel/ops/combine.hpp>
#include <runnel/ops/generate.hpp>
#include <runnel/ops/variable.hpp>

namespace runnel::detail::nvidia {
namespace {

Index element_bytes(const Binding& op) { return static_cast<Index>(size_of(op.output_dtype())); }

bool takes(const Binding& op, int indices) {
  return can_leave_host(op.output_dtype()) && dtypes::indices.contains(op.dtype(indices));
}

Launch gather(Binding& op, Index axis, Index batch_dims) {
  if (!takes(op, 1)) return op.decline();
  const Shape params = op.shape(0);
  const Shape indices = op.shape(1);
  const GatherAxes axes(params, indices, axis, batch_dims);
  auto& stream = op.stream<GpuStream>();
  const SliceGather slices{.rows = params.size(0, axes.axis),
                           .picks = indices.size(axes.batch_dims, indices.rank()),
                           .limit = params[axes.axis],
                           .slice_bytes = params.size(axes.axis + 1, params.rank()) * element_bytes(op),
                           .rows_per_batch = params.size(axes.batch_dims, axes.axis),
                           .index_dtype = op.dtype(1),
                           .check = IndexCheck::of(op, "index", params[axes.axis])};
  return [slices, &stream](const Call& call) { slices(stream, call.input(0), call.input(1), call.output()); };
}

Launch bind_gather_v1(Binding& op) { return gather(op, 0, 0); }

Launch bind_gather_v2(Binding& op) {
  const Index axis = op.integer(2);
  op.leave_unread(2);
  return gather(op, axis, op.attribute<Index>("batch_dims"));
}

Launch bind_resource_gather(Binding& op) {
  const Index axis = ops::ResourceGather::axis(op, op.shape(1).rank());
  internals(op).needs().only_queues = true;
  return gather(op, axis, axis);
}

/// Gathers along the width, and then along the height.
Launch bind_resize_nearest(Binding& op) {
  if (!can_leave_host(op.dtype(0))) return op.decline();
  op.leave_unread(1);
  const Shape in = op.shape(0);
  const Shape out = op.output_shape();
  const auto along = [&](int axis) {
    const Index rows = in.size(0, axis);
    return SliceGather{rows, out[axis], in[axis], out.size(axis + 1, 4) * element_bytes(op), rows, DType::int64};
  };
  const auto sources = [&](int axis) {
    return op.upload(Tensor::of<Index>({out[axis]}, ResizeAxis(op, axis).nearest()));
  };
  return [widen = along(2), heighten = along(1), columns = sources(2), rows = sources(1),
          wide = op.scratch(op.dtype(0), in.size(0, 2) * out.size(2, 4)),
          &stream = op.stream<GpuStream>()](const Call& call) {
    widen(stream, call.input(0), columns.device_data(), call[wide]);
    heighten(stream, call[wide], rows.device_data(), call.output());
  };
}

Launch select(Binding& op, const Dims& condition) {
  const Shape result = op.output_shape();
  const auto walk = Walk<3>::broadcasting(result.dims(), {condition, op.shape(1).dims(), op.shape(2).dims()});
  if (!walk || !can_leave_host(op.output_dtype())) return op.decline();
  return [selection = Selection{*walk, result.size(), element_bytes(op)}, &stream = op.stream<GpuStream>()](
             const Call& call) { selection(stream, call.input<bool>(0), call.input(1), call.input(2), call.output()); };
}

Launch bind_select_v1(Binding& op) {
  Dims condition = op.shape(0).dims();
  condition.resize(op.output_shape().rank(), 1);  // a vector picks rows
  return select(op, condition);
}

Launch bind_select_v2(Binding& op) { return select(op, op.shape(0).dims()); }

Launch bind_one_hot(Binding& op) {
  if (!takes(op, 0)) return op.decline();
  op.leave_unread(1);
  const Shape shape = op.output_shape();
  const int axis = ops::OneHot::depth_axis(op, shape.rank());
  const OneHotCoding coding{shape.size(), shape[axis], shape.size(axis + 1, shape.rank()), element_bytes(op),
                            op.dtype(0)};
  return [coding, &stream = op.stream<GpuStream>()](const Call& call) {
    coding(stream, call.input(0), call.input(2), call.input(3), call.output());
  };
}

}  // namespace

void add_picking_kernels(KernelTable& table) {
  table.add<BoundBy<bind_gather_v1>>(OpList<ops::Gather>{});
  table.add<BoundBy<bind_gather_v2>>(OpList<ops::GatherV2>{});
  table.add<BoundBy<bind_resource_gather>>(OpList<ops::ResourceGather>{});
  table.add<BoundBy<bind_resize_nearest>>(OpList<ops::ResizeNearestNeighbor>{});
  table.add<BoundBy<bind_select_v1>>(OpList<ops::Select>{});
  table.add<BoundBy<bind_select_v2>>(OpList<ops::SelectV2>{});
  table.add<BoundBy<bind_one_hot>>(OpList<ops::OneHot>{});
}

}  // namespace runnel::detail::nvidia
