#include "rearranged_weights.hpp"

#include "../core/weight_part.hpp"
#include "../runtime/weight_cache.hpp"

#include <runnel/detail/ops/dimensions.hpp>
#include <runnel/detail/ops/strided_slice_spec.hpp>

#include <algorithm>
#include <numeric>

namespace runnel::detail {
namespace {

/// A box of a source, and where it goes in a result. The part's `holder` is not set yet.
struct WeightMove {
  Tensor source;
  WeightPart part;
};

/// The moves that make one result.
using WeightMoves = std::vector<WeightMove>;

WeightMove move_of_box(const Tensor& source, Dims corner, const Dims& sizes) {
  return {source, {source.shape(), std::move(corner), sizes, {}, {0, row_major_strides(sizes)}}};
}

WeightMove move_of_all(const Tensor& source) {
  return move_of_box(source, Dims(source.shape().rank()), source.shape().dims());
}

WeightMove transposing(Inference& op) {
  WeightMove move = move_of_all(*op.value(0));
  const Dims order = *op.integers(1);
  const Dims strides = row_major_strides(op.output_shape().dims());
  for (std::size_t i = 0; i < order.size(); ++i) {
    move.part.in_holder.strides[normalize_axis(order[i], op.shape(0).rank())] = strides[i];
  }
  return move;
}

std::vector<WeightMoves> strided_slicing(Inference& op) {
  Dims corner;
  Dims sizes;
  for (const auto& axis : StridedSliceSpec(op, op.shape(0), op.elements(1), op.elements(2), op.elements(3)).axes) {
    if (!axis.is_known || axis.step != 1) return {};
    corner.push_back(axis.first);
    sizes.push_back(axis.count);
  }
  return {{move_of_box(*op.value(0), corner, sizes)}};
}

std::vector<WeightMoves> splitting(Inference& op, int input, Index given_axis) {
  const int axis = normalize_axis(given_axis, op.shape(input).rank());
  std::vector<WeightMoves> results;
  Dims corner(op.shape(input).rank());
  for (int i = 0; i < op.output_count(); corner[axis] += op.output_shape(i++)[axis]) {
    results.push_back({move_of_box(*op.value(input), corner, op.output_shape(i).dims())});
  }
  return results;
}

WeightMoves joining(std::span<const Tensor> sources, int axis, const Dims& result) {
  Layout place{0, row_major_strides(result)};
  WeightMoves moves;
  for (const Tensor& source : sources) {
    moves.emplace_back(move_of_all(source)).part.in_holder = place;
    place.offset += source.shape()[axis] * place.strides[axis];
  }
  return moves;
}

WeightMoves joining(Inference& op) {
  std::vector<Tensor> sources;
  for (int i = 0; i + 1 < op.input_count(); ++i) sources.push_back(*op.value(i));
  const int axis = normalize_axis(*op.integer(op.input_count() - 1), op.output_shape().rank());
  return joining(sources, axis, op.output_shape().dims());
}

std::vector<WeightMoves> moves_of(const Step& step, Inference& op) {
  if (step.computes("Transpose")) return {{transposing(op)}};
  if (step.computes("Slice")) return {{move_of_box(*op.value(0), *op.integers(1), op.output_shape().dims())}};
  if (step.computes("StridedSlice")) return strided_slicing(op);
  if (step.computes("Split")) return splitting(op, 1, *op.integer(0));
  if (step.computes("SplitV")) return splitting(op, 0, *op.integer(2));
  if (step.computes("ConcatV2")) return {joining(op)};
  return {};
}

/// The tensor into which an earlier plan has made the same moves, if the sources have kept it.
Tensor earlier_result(const WeightMoves& moves, const Shape& shape) {
  Tensor found;
  for (const auto& [source, wanted] : moves) {
    const std::vector<WeightPart> parts = Weight::parts(source);
    const auto same = std::ranges::find_if(parts, [&wanted = wanted](const WeightPart& part) {
      return part.whole == wanted.whole && part.corner == wanted.corner && part.sizes == wanted.sizes &&
             part.in_holder.offset == wanted.in_holder.offset && part.in_holder.strides == wanted.in_holder.strides;
    });
    if (same == parts.end() || same->holder.size() != shape.size()) return {};
    if (found && Weight::identity(found) != Weight::identity(same->holder)) return {};
    found = same->holder;
  }
  return found.reinterpreted(moves[0].source.dtype()).reshaped(shape);
}

/// No tensor if there is too little memory. Like all folding, it leaves half of the budget free for the runs.
Tensor make_moves(WeightMoves moves, const Shape& shape, const MemoryBudget& budget, StopCheck stop) {
  const Tensor& first = moves[0].source;
  const WeightPart& part = moves[0].part;
  if (first.size() == shape.size() &&
      StridedCopy(first.dtype(), part.sizes, part.in_whole(), part.in_holder).keeps_order()) {
    return first.reshaped(shape);
  }
  if (Tensor earlier = earlier_result(moves, shape)) return earlier;
  if (!budget.has_room(shape.size() * size_of(first.dtype()) + budget.limits().total_bytes / 2)) return {};
  Tensor made = budget.uninitialized(first.dtype(), shape);
  for (const WeightMove& move : moves) {
    const StridedCopy copy(made.dtype(), move.part.sizes, move.part.in_whole(), move.part.in_holder);
    Weight::read(move.source, [&](const Tensor& elements) { copy(elements.data(), made.mutable_data(), stop); });
  }
  Tensor result = frozen(Weight::wrap(made));
  for (WeightMove& move : moves) {
    move.part.holder = result;
    Weight::add_part(move.source, std::move(move.part));
  }
  return result;
}

/// The axis of a box's source along which its channels count; none if there is only one, or they span several.
std::optional<int> channel_axis(const NarrowWeight& narrow, const Shape& whole) {
  for (int axis = 0; axis < whole.rank() && narrow.channels() > 1; ++axis) {
    if (whole[axis] == narrow.channels() && whole.size(axis + 1, whole.rank()) == narrow.run) return axis;
  }
  return std::nullopt;
}

/// What the result of these moves is as a `NarrowWeight`, but for its source. None unless all the sources are held
/// narrow in one dtype, and their channels come to lie along one axis of the result.
std::optional<NarrowWeight> narrow_result(const WeightMoves& moves, const Shape& shape,
                                          std::optional<int> joined_axis) {
  const std::shared_ptr<const NarrowWeight> first = narrow_form(moves[0].source);
  if (!first) return std::nullopt;
  NarrowWeight result{first->source, first->to_floats, first->dequantize};
  result.run = shape.size();
  for (const auto& [source, part] : moves) {
    const std::shared_ptr<const NarrowWeight> narrow = narrow_form(source);
    if (!narrow || narrow->source.dtype() != first->source.dtype()) return std::nullopt;
    if (narrow->scale.empty()) continue;
    const std::optional<int> axis = narrow->channels() > 1 ? channel_axis(*narrow, part.whole) : joined_axis;
    if (axis ? axis != joined_axis.value_or(*axis) : narrow->channels() > 1) return std::nullopt;
    if (axis) result.run = part.in_holder.strides[*axis];
    for (Index i = 0; i < (axis ? part.sizes[*axis] : 1); ++i) {
      const Index channel = narrow->channels() > 1 ? part.corner[*axis] + i : 0;
      result.before.push_back(narrow->before[channel]);
      result.scale.push_back(narrow->scale[channel]);
      result.after.push_back(narrow->after[channel]);
    }
  }
  return result;
}

Tensor rearranged(const Step& step, WeightMoves moves, const Shape& shape, std::optional<int> joined_axis,
                  const PassContext& context) {
  const MemoryBudget& budget = step.operation->budget;
  const auto is_narrow = [](const WeightMove& move) { return narrow_form(move.source) != nullptr; };
  if (std::ranges::none_of(moves, is_narrow)) return make_moves(std::move(moves), shape, budget, context.stop);
  std::optional<NarrowWeight> narrow = narrow_result(moves, shape, joined_axis);
  if (!narrow) return {};
  for (WeightMove& move : moves) move.source = narrow_form(move.source)->source.reshaped(move.part.whole);
  narrow->source = make_moves(std::move(moves), shape, budget, context.stop);
  return narrow->source ? Weight::held_narrow(*std::move(narrow), shape, budget) : Tensor();
}

}  // namespace

std::vector<Tensor> rearranged_weights(const Step& step, Inference& op, const PassContext& context) {
  // Many small results are not worth the bookkeeping, and each would unpack the source anew.
  if (std::cmp_greater(std::max(op.input_count(), op.output_count()), Weight::most_parts)) return {};
  for (int i = 0; i < op.output_count(); ++i) {
    if (op.output_shape(i).size() <= 0) return {};
  }
  if (!dtypes::numbers.contains(storage_dtype(op.output_dtype()))) return {};
  std::optional<int> joined_axis;
  if (step.computes("ConcatV2")) {
    joined_axis = normalize_axis(*op.integer(op.input_count() - 1), op.output_shape().rank());
    // Repeating a weight makes a result that is much larger than what the model holds.
    for (const ValueId input : step.inputs) {
      if (std::ranges::count(step.inputs, input) > 1) return {};
    }
  }
  std::vector<Tensor> results;
  for (WeightMoves& moves : moves_of(step, op)) {
    const Shape shape = op.output_shape(static_cast<int>(results.size())).dims();
    if (!results.emplace_back(rearranged(step, std::move(moves), shape, joined_axis, context))) return {};
  }
  return results;
}

Tensor joined_weights(std::span<const Tensor> matrices, int axis, const Step& step, const PassContext& context) {
  Dims dims = with_dim(matrices[0].shape().dims(), axis, 0);
  for (const Tensor& matrix : matrices) dims[axis] += matrix.shape()[axis];
  return rearranged(step, joining(matrices, axis, dims), dims, axis, context);
}

}  // namespace runnel::detail
