#pragma once

// Arithmetic on shapes and permutations. Each op has `results`, which gives its vectors from those of its inputs.

#include <runnel/detail/ops/arithmetic.hpp>
#include <runnel/detail/ops/dimensions.hpp>
#include <runnel/ops/op.hpp>

#include <algorithm>
#include <vector>

namespace runnel {
namespace detail {

struct IndexMath {};

template <class Op>
struct IndexMathOf : IndexMath {
  static constexpr DTypeSet types = dtypes::indices;
  static constexpr int scalar_inputs = 0;

  static void infer(Inference& op) {
    std::vector<Dims> inputs;
    for (int i = 0; i < op.input_count(); ++i) {
      op.shape(i, i < Op::scalar_inputs ? 0 : 1);
      if (std::optional<Dims> values = op.integers(i)) inputs.push_back(*std::move(values));
    }
    for (int i = 0; i < op.output_count(); ++i) {
      op.set_output(i, Op::keeps_shapes ? op.shape(Op::scalar_inputs + i, 1) : PartialShape::of_rank(1));
    }
    if (std::ssize(inputs) < op.input_count()) return;
    const std::vector<Dims> results = Op::results(inputs);
    for (int i = 0; i < op.output_count(); ++i) op.set_output(i, {std::ssize(results[i])});
  }
};

}  // namespace detail

namespace ops {

/// The axes along which the gradient of a broadcast result is summed, for each operand.
struct BroadcastGradientArgs : detail::IndexMathOf<BroadcastGradientArgs> {
  static constexpr std::string_view name = "BroadcastGradientArgs";
  static constexpr std::string_view signature = "s0: T, s1: T -> r0: T, r1: T";
  static constexpr bool keeps_shapes = false;
  static std::vector<Dims> results(const std::vector<Dims>& shapes) {
    std::vector<Dims> axes(2);
    if (shapes[0] == shapes[1]) return axes;
    const Index rank = std::max(std::ssize(shapes[0]), std::ssize(shapes[1]));
    for (Index axis = 0; axis < rank; ++axis) {
      const auto size_in = [&](const Dims& shape) {
        return rank - axis > std::ssize(shape) ? 1 : shape[std::ssize(shape) - (rank - axis)];
      };
      const Index x = size_in(shapes[0]);
      const Index y = size_in(shapes[1]);
      require(x == y || x == 1 || y == 1, "the shapes {} and {} cannot be broadcast together", shapes[0], shapes[1]);
      if (x == 1) axes[0].push_back(axis);
      if (y == 1) axes[1].push_back(axis);
    }
    return axes;
  }
};

/// Where each part of a concatenation starts.
struct ConcatOffset : detail::IndexMathOf<ConcatOffset> {
  static constexpr std::string_view name = "ConcatOffset";
  static constexpr std::string_view signature = "concat_dim: int32, shape: N*shape_type -> offset: N*shape_type";
  static constexpr int scalar_inputs = 1;
  static constexpr bool keeps_shapes = true;
  static std::vector<Dims> results(const std::vector<Dims>& inputs) {
    require(inputs.size() > 1, "it needs at least one shape");
    const Dims& first = inputs[1];
    const int axis = detail::normalize_axis(inputs[0][0], static_cast<int>(first.size()));
    std::vector<Dims> offsets;
    Dims offset(first.size());
    for (auto shape = inputs.begin() + 1; shape != inputs.end(); ++shape) {
      require(shape->size() == first.size() && detail::with_dim(*shape, axis, first[axis]) == first,
              "cannot join {} and {} along axis {}", first, *shape, axis);
      offsets.push_back(offset);
      offset[axis] = detail::plus(offset[axis], (*shape)[axis]);
    }
    return offsets;
  }
};

struct InvertPermutation {
  static constexpr std::string_view name = "InvertPermutation";
  static constexpr std::string_view signature = "x: T -> y: T";
  static constexpr DTypeSet types = dtypes::indices;
  static void infer(Inference& op) { op.set_output(op.shape(0, 1)); }
};

/// The coordinates of positions in an array. The result has a row for each axis.
struct UnravelIndex {
  static constexpr std::string_view name = "UnravelIndex";
  static constexpr std::string_view signature = "indices: Tidx, dims: Tidx -> output: Tidx";
  static void infer(Inference& op) {
    require(dtypes::indices.contains(op.dtype(0)), "the indices cannot be {}", op.dtype(0));
    require(op.shape(0).rank() <= 1, "the indices must be a scalar or a vector, but their shape is {}", op.shape(0));
    op.set_output(detail::stacked_shape(op.shape(1, 1)[0], op.shape(0)));
  }
};

}  // namespace ops

namespace detail {
using IndexMathOps = OpList<ops::BroadcastGradientArgs, ops::ConcatOffset, ops::InvertPermutation, ops::UnravelIndex>;
}  // namespace detail
}  // namespace runnel
