#pragma once

// Ops that put tensors side by side, or repeat one.

#include <runnel/detail/ops/dimensions.hpp>
#include <runnel/ops/op.hpp>

namespace runnel {
namespace detail {

/// The elements of the first `count` inputs, one after another.
inline SymbolicElements joined_elements(Inference& op, int count) {
  SymbolicElements all;
  for (int i = 0; i < count; ++i) {
    const SymbolicElements some = internals(op).symbolic_elements(i);
    all.insert(all.end(), some.begin(), some.end());
  }
  return all;
}

/// The shape rule of a concatenation. Its parts are the inputs from `first` on, other than `axis_input`.
inline void infer_concatenation(Inference& op, int first, int axis_input) {
  const int count = op.input_count() - 1;
  require(count > 0, "it needs at least one tensor");
  const std::optional<Index> given_axis = op.integer(axis_input);
  int rank = -1;
  for (int i = first; i < first + count; ++i) rank = std::max(rank, op.shape(i).rank());
  if (rank < 0) return;
  op.set_output(PartialShape::of_rank(rank));
  if (!given_axis) return;
  const int axis = normalize_axis(*given_axis, rank);
  PartialShape others = PartialShape::of_rank(rank - 1);
  Index total = 0;
  for (int i = first; i < first + count; ++i) {
    const PartialShape part = op.shape(i, rank);
    const PartialShape rest = erase_dim(part.dims(), axis);
    require(compatible(rest, others), "cannot join {} and {} along axis {}", op.shape(first), part, axis);
    others = merge_shapes(rest, others);
    total = add_dims(total, part[axis]);
  }
  op.set_output(insert_dim(others.dims(), axis, total));
}

/// Gives each part of a concatenation its share of the gradient. The inputs are as for `infer_concatenation`.
void split_gradient(auto& op, int first, int axis_input) {
  const int count = op.input_count() - 1;
  const auto axis = op.make("FloorMod", {cast(op.input(axis_input), DType::int32), rank_of(op.dy())});
  std::vector<decltype(op.dy())> sizes;
  sizes.reserve(count);
  for (int i = 0; i < count; ++i) sizes.push_back(gather(shape_of(op.input(first + i)), axis));
  const auto parts = op.make("SplitV", {op.dy(), op.make("Pack", sizes), axis}, {{"num_split", count}});
  for (int i = 0; i < count; ++i) op.pass(first + i, parts.output(i));
}

}  // namespace detail

namespace ops {

struct ConcatV2 : detail::KnowsElements {
  using passes = detail::PassList<detail::FoldWeights, detail::JoinInPlace>;
  static constexpr std::string_view name = "ConcatV2";
  static constexpr std::string_view signature = "values: N*T, axis: Tidx -> output: T";
  static void infer(Inference& op) { detail::infer_concatenation(op, 0, op.input_count() - 1); }
  static detail::SymbolicElements known_elements(Inference& op, int /*output*/) {
    return detail::joined_elements(op, op.input_count() - 1);
  }
  static void gradient(auto& op) { detail::split_gradient(op, 0, op.input_count() - 1); }
};

struct Concat {
  static constexpr std::string_view name = "Concat";
  static constexpr std::string_view signature = "concat_dim: int32, values: N*T -> output: T";
  static void infer(Inference& op) { detail::infer_concatenation(op, 1, 0); }
  static void gradient(auto& op) { detail::split_gradient(op, 1, 0); }
};

struct Pack : detail::KnowsElements, detail::TakesVariantArrays {
  static constexpr std::string_view name = "Pack";
  static constexpr std::string_view signature = "values: N*T -> output: T";
  static constexpr DTypeSet types = dtypes::all | DTypeSet{DType::variant};
  static Attributes defaults() { return {{"axis", 0}}; }
  static void infer(Inference& op) {
    require(op.input_count() > 0, "it needs at least one tensor");
    PartialShape part = op.shape(0);
    for (int i = 1; i < op.input_count(); ++i) part = detail::merge_shapes(part, op.shape(i));
    if (!part.has_rank()) return;
    const int axis = detail::normalize_axis(op.attribute<Index>("axis"), part.rank() + 1);
    op.set_output(detail::insert_dim(part.dims(), axis, op.input_count()));
  }
  static detail::SymbolicElements known_elements(Inference& op, int /*output*/) {
    return detail::joined_elements(op, op.input_count());
  }
  static void gradient(auto& op) {
    const auto parts =
        op.make("Unpack", {op.dy()}, {{"num", op.input_count()}, {"axis", op.template attribute<Index>("axis")}});
    for (int i = 0; i < op.input_count(); ++i) op.pass(i, parts.output(i));
  }
};

struct Tile {
  static constexpr std::string_view name = "Tile";
  static constexpr std::string_view signature = "input: T, multiples: Tmultiples -> output: T";
  static void infer(Inference& op) {
    const std::optional<Dims> multiples = op.vector(1);
    op.set_output(detail::only_rank(op.shape(0)));
    if (!multiples) return;
    Dims dims = op.shape(0, static_cast<int>(multiples->size())).dims();
    for (std::size_t axis = 0; axis < dims.size(); ++axis) {
      require((*multiples)[axis] >= 0, "the multiples {} cannot be negative", *multiples);
      dims[axis] = detail::multiply_dims(dims[axis], (*multiples)[axis]);
    }
    op.set_output(dims);
  }
  static void gradient(auto& op) {
    const auto pairs = op.make("Pack", {cast(op.input(1), DType::int32), shape_of(op.input())}, {{"axis", 1}});
    const auto copies = op.make("Range", {0, 2 * rank_of(op.input()), 2});
    op.pass(0, reduce_sum(reshape(op.dy(), reshape(pairs, Dims{-1})), copies));
  }
};

struct BroadcastTo {
  static constexpr std::string_view name = "BroadcastTo";
  static constexpr std::string_view signature = "input: T, shape: Tidx -> output: T";
  static void infer(Inference& op) {
    op.shape(1, 1);
    const PartialShape target = op.shape_from_tensor(1);
    const std::optional<PartialShape> both = detail::try_broadcast(op.shape(0), target);
    require(both && compatible(*both, target), "cannot broadcast {} to {}", op.shape(0), target);
    op.set_output(target);
  }
  static void gradient(auto& op) { op.pass_summed(0, op.dy()); }
};

}  // namespace ops

namespace detail {
using JoinOps = OpList<ops::Concat, ops::ConcatV2, ops::Pack, ops::Tile, ops::BroadcastTo>;
}  // namespace detail
}  // namespace runnel
