#pragma once

// Ops that put tensors side by side, or repeat one.

#include <runnel/ops/dimensions.hpp>
#include <runnel/ops/op.hpp>

namespace runnel {
namespace detail {

/// The elements of the first `count` inputs, one after another.
inline Elements joined_elements(Inference& op, int count) {
  Elements all;
  for (int i = 0; i < count; ++i) {
    const Elements some = op.elements(i);
    all.insert(all.end(), some.begin(), some.end());
  }
  return all;
}

/// The inputs but for `axis_input` are the parts, from `first` on.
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

}  // namespace detail

namespace ops {

struct ConcatV2 {
  static constexpr std::string_view name = "ConcatV2";
  static constexpr std::string_view signature = "values: N*T, axis: Tidx -> output: T";
  static void infer(Inference& op) { detail::infer_concatenation(op, 0, op.input_count() - 1); }
  static detail::Elements known_elements(Inference& op, int /*output*/) {
    return detail::joined_elements(op, op.input_count() - 1);
  }
};

struct Concat {
  static constexpr std::string_view name = "Concat";
  static constexpr std::string_view signature = "concat_dim: int32, values: N*T -> output: T";
  static void infer(Inference& op) { detail::infer_concatenation(op, 1, 0); }
};

struct Pack {
  static constexpr std::string_view name = "Pack";
  static constexpr std::string_view signature = "values: N*T -> output: T";
  static Attributes defaults() { return {{"axis", 0}}; }
  static void infer(Inference& op) {
    require(op.input_count() > 0, "it needs at least one tensor");
    PartialShape part = op.shape(0);
    for (int i = 1; i < op.input_count(); ++i) part = detail::merge_shapes(part, op.shape(i));
    if (!part.has_rank()) return;
    const int axis = detail::normalize_axis(op.attribute<Index>("axis"), part.rank() + 1);
    op.set_output(detail::insert_dim(part.dims(), axis, op.input_count()));
  }
  static detail::Elements known_elements(Inference& op, int /*output*/) {
    return detail::joined_elements(op, op.input_count());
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
};

struct BroadcastTo {
  static constexpr std::string_view name = "BroadcastTo";
  static constexpr std::string_view signature = "input: T, shape: Tidx -> output: T";
  static void infer(Inference& op) {
    op.shape(1, 1);
    const PartialShape target = op.spelled_shape(1);
    const std::optional<PartialShape> both = detail::try_broadcast(op.shape(0), target);
    require(both && compatible(*both, target), "cannot broadcast {} to {}", op.shape(0), target);
    op.set_output(target);
  }
};

}  // namespace ops

namespace detail {
using JoinOps = OpList<ops::Concat, ops::ConcatV2, ops::Pack, ops::Tile, ops::BroadcastTo>;
}  // namespace detail
}  // namespace runnel
