#pragma once

// Ops that surround a tensor with a border.

#include <runnel/detail/ops/dimensions.hpp>
#include <runnel/ops/op.hpp>

#include <algorithm>

namespace runnel {
namespace detail {

/// The amounts of padding before and after each axis, flattened from the matrix in an input; nothing if they are not
/// known yet.
inline std::optional<Dims> padding_amounts(Inference& op, int input) {
  require(compatible(op.shape(input, 2)[1], 2), "input {} must have two columns, but its shape is {}", input,
          op.shape(input));
  std::optional<Dims> amounts = op.integers(input);
  if (amounts) require(std::ranges::all_of(*amounts, is_known), "the amounts {} cannot be negative", *amounts);
  return amounts;
}

inline Dims padded_dims(Dims dims, const Dims& amounts) {
  for (std::size_t axis = 0; axis < dims.size(); ++axis) {
    const Index added = add_dims(amounts[2 * axis], amounts[2 * axis + 1]);
    if (added > 0) dims[axis] = add_dims(dims[axis], added);
  }
  return dims;
}

struct Padding {
  static constexpr std::string_view signature = "input: T, paddings: Tpaddings -> output: T";
  static void infer(Inference& op) {
    const std::optional<Dims> amounts = padding_amounts(op, 1);
    const Index rows = op.shape(1, 2)[0];
    const PartialShape input = op.shape(0).has_rank() || !is_known(rows) ? op.shape(0) : PartialShape::of_rank(rows);
    require(compatible(rows, input.rank()), "paddings of shape {} do not fit {}", op.shape(1), input);
    op.set_output(amounts ? padded_dims(input.dims(), *amounts) : only_rank(input));
  }

  /// The gradient without its border.
  static auto inner_gradient(auto& op) {
    const auto before = op.make("Unpack", {op.input(1)}, {{"num", 2}, {"axis", 1}});
    return slice(op.dy(), before, shape_of(op.input(), before.dtype()));
  }
};

}  // namespace detail

namespace ops {

struct Pad : detail::Padding, detail::PadsWithZeros {
  using passes = detail::PassList<detail::AbsorbPadding>;
  static constexpr std::string_view name = "Pad";
  static std::optional<Dims> zero_padding(Inference& op) { return op.integers(1); }
  static void gradient(auto& op) { op.pass(0, inner_gradient(op)); }
};

struct PadV2 : detail::Padding {
  static constexpr std::string_view name = "PadV2";
  static constexpr std::string_view signature = "input: T, paddings: Tpaddings, constant_values: T -> output: T";
  static void infer(Inference& op) {
    op.shape(2, 0);
    Padding::infer(op);
  }
  static void gradient(auto& op) {
    op.pass(0, inner_gradient(op));
    op.pass(2, reduce_sum(op.dy() * op.make(name, {zeros_like(op.input()), op.input(1), 1})));
  }
};

struct MirrorPad : detail::Padding {
  static constexpr std::string_view name = "MirrorPad";
  /// How many elements at the edge the mirror leaves out.
  static Index skipped(const detail::NodeView& op) {
    return detail::choice(op, "mode", {"REFLECT", "SYMMETRIC"}) == "REFLECT" ? 1 : 0;
  }
  static void infer(Inference& op) {
    Padding::infer(op);
    const Index edge = skipped(op);
    const Dims amounts = op.integers(1).value_or(Dims{});
    for (std::size_t i = 0; i < amounts.size() && op.shape(0).has_rank(); ++i) {
      const Index dim = op.shape(0).dims()[i / 2];
      require(!is_known(dim) || amounts[i] <= std::max<Index>(dim - edge, 0),
              "a dimension of {} is too small to mirror {} elements", dim, amounts[i]);
    }
  }
  static void gradient(auto& op) { op.pass(0, op.make("MirrorPadGrad", {op.dy(), op.input(1)}, op.attributes())); }
};

}  // namespace ops

namespace detail {
using PadOps = OpList<ops::Pad, ops::PadV2, ops::MirrorPad>;
}  // namespace detail
}  // namespace runnel
