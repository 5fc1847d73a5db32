// The ops that are strided copies.

#include "families.hpp"
#include "movement_plan.hpp"

#include <runnel/detail/kernels/index_input.hpp>
#include <runnel/detail/kernels/pad_copy.hpp>
#include <runnel/kernels/cpu/permute.hpp>
#include <runnel/ops/array_gradient.hpp>
#include <runnel/ops/generate.hpp>
#include <runnel/ops/join.hpp>

#include <utility>
#include <vector>

namespace runnel::detail::nvidia {
namespace {

int output_of(const Binding& op) { return op.input_count(); }

/// Moves between a whole and its parts, which lie side by side along an axis and may lack it.
Launch side_by_side(Binding& op, int whole, int first_part, int parts, Index axis) {
  const auto shape_of = [&](int at) { return at < output_of(op) ? op.shape(at) : op.output_shape(at - output_of(op)); };
  const Shape shape = shape_of(whole);
  const Index outer = shape.size(0, normalize_axis(axis, shape.rank()));
  std::vector<Move> moves;
  OperandView within{whole, {0, {shape.size() / outer, 1}}};
  for (int part = first_part; part < first_part + parts; ++part) {
    const Dims sizes{outer, shape_of(part).size() / outer};
    Move& move = moves.emplace_back(Move{sizes, within, OperandView::dense(part, sizes)});
    if (whole == output_of(op)) std::swap(move.from, move.to);
    within.layout.offset += sizes[1];
  }
  return bind_moves(op, moves);
}

Launch join_parts(Binding& op, int first, int count, Index axis) {
  return side_by_side(op, output_of(op), first, count, axis);
}

Launch split_whole(Binding& op, int input, Index axis) {
  return side_by_side(op, input, output_of(op), op.output_count(), axis);
}

/// The host reads the starts that only a run gives, since it is the one that counts a loop's trips.
Launch slice(Binding& op, const Dims& sizes, const Layout& from, std::vector<DynamicStart> moving) {
  if (moving.empty()) return bind_read(op, sizes, from);
  const std::optional<DeviceCopy> copy = DeviceCopy::of(op.dtype(0), sizes, from, {0, row_major_strides(sizes)});
  if (!copy) return op.decline();
  for (int input = 1; input < op.input_count(); ++input) op.input_on_host(input);
  return [copy = *copy, moving = std::move(moving), begin = IndexInput(op, 1), bytes = size_of(op.dtype(0)),
          &stream = op.stream<GpuStream>()](const Call& call) {
    const auto* first = call.input<std::byte>(0);
    for (const DynamicStart& axis : moving) {
      const Index start = begin(call, axis.position);
      require(start >= axis.least && start <= axis.most, "a slice cannot start at {} in a dimension of {}", start,
              axis.dim);
      first += (start < 0 ? start + axis.dim : start) * axis.stride * static_cast<Index>(bytes);
    }
    copy(stream, first, call.output());
  };
}

/// The copy from a dense array of `dims` to one that has its axis `order[i]` as axis `i`.
Move permutation(int from, const Dims& dims, const Dims& order, int to) {
  const Dims dense = row_major_strides(dims);
  Move move{{}, {from, {}}, {}};
  for (const Index given : order) {
    const int axis = normalize_axis(given, static_cast<int>(dims.size()));
    move.sizes.push_back(dims[axis]);
    move.from.layout.strides.push_back(dense[axis]);
  }
  move.to = OperandView::dense(to, move.sizes);
  return move;
}

Move reversed(Move move) {
  std::swap(move.from, move.to);
  return move;
}

/// The copy from a dense array of `dims` into the middle of a padded one.
Move embedding(int from, const Dims& dims, const Dims& amounts, int to) {
  return {dims, OperandView::dense(from, dims), {to, interior_layout(dims, amounts)}};
}

Move filling(int value, Index size, int to) {
  return {{size}, OperandView::repeated(value, {size}), OperandView::dense(to, {size})};
}

Launch pad(Binding& op, int value) {
  if (op.shape(0) == op.output_shape()) return op.view();
  return bind_moves(op, {filling(value, op.output_shape().size(), output_of(op)),
                         embedding(0, op.shape(0).dims(), op.integers(1), output_of(op))});
}

/// The copy between an image and one whose pixels each hold a block of it.
Move into_depth(const Binding& op, int space, const Shape& shape, int depth) {
  const Index block = ops::SpaceToDepth::block_size(op);
  if (channels_first(op)) {
    return permutation(space, {shape[0], shape[1], shape[2] / block, block, shape[3] / block, block},
                       {0, 3, 5, 1, 2, 4}, depth);
  }
  return permutation(space, {shape[0], shape[1] / block, block, shape[2] / block, block, shape[3]}, {0, 1, 3, 2, 4, 5},
                     depth);
}

/// The copy between the scratch, which holds an array of `dims` with its padding, and the batch of its blocks.
Move into_batch(const BatchBlocks& blocks, const Dims& dims, int batch) {
  // Each space axis is split into a position and a place in the block, and the places go in front of the batch.
  const Dims padded = padded_dims(dims, blocks.amounts);
  Dims split{padded[0]};
  Dims places;
  Dims positions{0};
  for (std::size_t i = 0; i < blocks.block.size(); ++i) {
    positions.push_back(std::ssize(split));
    places.push_back(std::ssize(split) + 1);
    split.insert(split.end(), {padded[i + 1] / blocks.block[i], blocks.block[i]});
  }
  positions.push_back(std::ssize(split));
  split.push_back(Shape(padded).size(static_cast<int>(blocks.block.size()) + 1, static_cast<int>(padded.size())));
  return permutation(OperandView::scratch, split, join_dims(places, positions), batch);
}

Launch bind_concat(Binding& op) { return join_parts(op, 1, op.input_count() - 1, op.integer(0)); }
Launch bind_concat_v2(Binding& op) { return join_parts(op, 0, op.input_count() - 1, op.integer(op.input_count() - 1)); }
Launch bind_pack(Binding& op) { return join_parts(op, 0, op.input_count(), op.attribute<Index>("axis")); }

Launch bind_split_evenly(Binding& op) { return split_whole(op, 1, op.integer(0)); }
Launch bind_split_v(Binding& op) { return split_whole(op, 0, op.integer(2)); }
Launch bind_unpack(Binding& op) { return split_whole(op, 0, op.attribute<Index>("axis")); }

Launch bind_box(Binding& op) {
  const Dims whole = op.shape(0).dims();
  const Dims part = op.output_shape().dims();
  Layout from{0, row_major_strides(whole)};
  std::vector<DynamicStart> moving;
  int axis = 0;
  for (const std::optional<Index>& begin : op.elements(1)) {
    if (begin) {
      from.offset += *begin * from.strides[axis];
    } else {
      moving.push_back({axis, whole[axis], 0, whole[axis] - part[axis], from.strides[axis]});
    }
    ++axis;
  }
  return slice(op, part, from, std::move(moving));
}

Launch bind_strided_slice(Binding& op) {
  StridedView view(op, true);
  return slice(op, view.counts, view.layout, std::move(view.moving));
}

Launch bind_strided_slice_gradient(Binding& op) {
  const StridedView view(op, op.output_shape(), false);
  return bind_moves(op, {filling(OperandView::zeros, op.output_shape().size(), output_of(op)),
                         {view.counts, OperandView::dense(4, view.counts), {output_of(op), view.layout}}});
}

Launch bind_transpose(Binding& op) {
  return bind_moves(op, {permutation(0, op.shape(0).dims(), op.integers(1), output_of(op))});
}

Launch bind_reverse_v2(Binding& op) {
  const Shape shape = op.shape(0);
  if (shape.rank() == 0) return op.view();
  const std::vector<bool> is_reversed = mark_axes(op.integers(1), shape.rank());
  Layout from{0, row_major_strides(shape.dims())};
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (is_reversed[axis]) from.offset += (shape[axis] - 1) * std::exchange(from.strides[axis], -from.strides[axis]);
  }
  return bind_read(op, shape.dims(), from);
}

Launch bind_tile(Binding& op) {
  const Shape shape = op.shape(0);
  Dims sizes;
  Dims once;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    sizes.insert(sizes.end(), {op.output_shape()[axis] / shape[axis], shape[axis]});
    once.insert(once.end(), {1, shape[axis]});
  }
  return bind_read(op, sizes, {0, broadcast_strides(once, once.size())});
}

Launch bind_broadcast_to(Binding& op) {
  const Dims dims = op.output_shape().dims();
  return bind_read(op, dims, {0, broadcast_strides(op.shape(0).dims(), dims.size())});
}

Launch bind_fill(Binding& op) { return bind_moves(op, {filling(1, op.output_shape().size(), output_of(op))}); }

Launch bind_zeros_like(Binding& op) {
  return bind_moves(op, {filling(OperandView::zeros, op.output_shape().size(), output_of(op))});
}

Launch bind_ones_like(Binding& op) {
  const auto fill = DeviceCopy::of(op.dtype(0), {op.output_shape().size()}, {0, {0}}, {0, {1}});
  if (!fill) return op.decline();
  op.leave_unread(0);
  const Tensor one =
      dispatch<ops::OnesLike::types, Tensor>(op.dtype(0), []<class T>() { return Tensor::scalar(T(1)); });
  return [fill = *fill, one = op.upload(one), &stream = op.stream<GpuStream>()](const Call& call) {
    fill(stream, one.device_data(), call.output());
  };
}

Launch bind_pad(Binding& op) { return pad(op, OperandView::zeros); }
Launch bind_pad_v2(Binding& op) { return pad(op, 2); }

/// The input is copied into the middle. Then, axis by axis, what has been written so far is mirrored to both sides.
Launch bind_mirror_pad(Binding& op) {
  const Dims amounts = op.integers(1);
  const Index skipped = ops::MirrorPad::skipped(op);
  std::vector<Move> moves{embedding(0, op.shape(0).dims(), amounts, output_of(op))};
  Move done = moves[0];
  for (std::size_t axis = 0; axis < done.sizes.size(); ++axis) {
    const Index length = done.sizes[axis];
    const Index stride = done.to.layout.strides[axis];
    const auto reflect = [&](Index width, Index from, Index to) {
      Move& move = moves.emplace_back(Move{done.sizes, done.to, done.to});
      move.sizes[axis] = width;
      move.from.layout.strides[axis] = -stride;
      move.from.layout.offset += from * stride;
      move.to.layout.offset += to * stride;
    };
    const Index before = amounts[2 * axis];
    const Index after = amounts[2 * axis + 1];
    reflect(before, before - 1 + skipped, -before);
    reflect(after, length - 1 - skipped, length);
    done.to.layout.offset -= before * stride;
    done.sizes[axis] += before + after;
  }
  return bind_moves(op, moves);
}

Launch bind_space_to_depth(Binding& op) { return bind_moves(op, {into_depth(op, 0, op.shape(0), output_of(op))}); }

Launch bind_depth_to_space(Binding& op) {
  return bind_moves(op, {reversed(into_depth(op, output_of(op), op.output_shape(), 0))});
}

Launch bind_space_to_batch(Binding& op) {
  const BatchBlocks blocks = batch_blocks(op);
  const Dims dims = op.shape(0).dims();
  const Index size = op.output_shape().size();
  return bind_moves(op,
                    {filling(OperandView::zeros, size, OperandView::scratch),
                     embedding(0, dims, blocks.amounts, OperandView::scratch), into_batch(blocks, dims, output_of(op))},
                    size);
}

Launch bind_batch_to_space(Binding& op) {
  const BatchBlocks blocks = batch_blocks(op);
  const Dims dims = op.output_shape().dims();
  return bind_moves(op,
                    {reversed(into_batch(blocks, dims, 0)),
                     reversed(embedding(output_of(op), dims, blocks.amounts, OperandView::scratch))},
                    op.shape(0).size());
}

}  // namespace

void add_movement_kernels(KernelTable& table) {
  using namespace ops;
  table.add<BoundBy<bind_concat>>(OpList<Concat>{});
  table.add<BoundBy<bind_concat_v2>>(OpList<ConcatV2>{});
  table.add<BoundBy<bind_pack>>(OpList<Pack>{});
  table.add<BoundBy<bind_split_evenly>>(OpList<Split>{});
  table.add<BoundBy<bind_split_v>>(OpList<SplitV>{});
  table.add<BoundBy<bind_unpack>>(OpList<Unpack>{});
  table.add<BoundBy<bind_box>>(OpList<Slice>{});
  table.add<BoundBy<bind_strided_slice>>(OpList<StridedSlice>{});
  table.add<BoundBy<bind_strided_slice_gradient>>(OpList<StridedSliceGrad>{});
  table.add<BoundBy<bind_transpose>>(OpList<Transpose>{});
  table.add<BoundBy<bind_reverse_v2>>(OpList<ReverseV2>{});
  table.add<BoundBy<bind_tile>>(OpList<Tile>{});
  table.add<BoundBy<bind_broadcast_to>>(OpList<BroadcastTo>{});
  table.add<BoundBy<bind_fill>>(OpList<Fill>{});
  table.add<BoundBy<bind_zeros_like>>(OpList<ZerosLike>{});
  table.add<BoundBy<bind_ones_like>>(OpList<OnesLike>{});
  table.add<BoundBy<bind_pad>>(OpList<Pad>{});
  table.add<BoundBy<bind_pad_v2>>(OpList<PadV2>{});
  table.add<BoundBy<bind_mirror_pad>>(OpList<MirrorPad>{});
  table.add<BoundBy<bind_space_to_depth>>(OpList<SpaceToDepth>{});
  table.add<BoundBy<bind_depth_to_space>>(OpList<DepthToSpace>{});
  table.add<BoundBy<bind_space_to_batch>>(OpList<SpaceToBatchND, SpaceToBatch>{});
  table.add<BoundBy<bind_batch_to_space>>(OpList<BatchToSpaceND, BatchToSpace>{});
  add_picking_kernels(table);
}

}  // namespace runnel::detail::nvidia
