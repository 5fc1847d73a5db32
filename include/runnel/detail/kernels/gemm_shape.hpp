#pragma once

// Where the operands of a GEMM lie. Every stride counts elements.

#include <runnel/core/shape.hpp>
#include <runnel/detail/core/loop_nest.hpp>
#include <runnel/detail/kernels/microkernel.hpp>

#include <algorithm>
#include <limits>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

namespace runnel::detail {

/// Where the rows of the left operand start: evenly spaced or, for a convolution, in lines within images.
struct GemmRows {
  Index count = 0;
  Index stride = 0;
  Index per_line = std::numeric_limits<Index>::max();
  Index line_stride = 0;
  Index lines_per_image = 1;
  Index image_stride = 0;
};

/// How the right operand lies in memory.
struct GemmWeights {
  /// The node's input that is the right operand, unless the kernel computes that itself. A constant one is packed once.
  std::optional<int> input;
  Index depth_stride = 0;
  Index column_stride = 1;
};

/// An axis along which a GEMM is repeated, and how far each operand moves with it.
struct GemmBatch {
  Index count = 1;
  Index left_stride = 0;
  Index weights_stride = 0;
  Index output_stride = 0;
};

/// Which of the node's own tensors the kernel hands to the GEMM as they lie, without touching their elements itself.
struct GemmPorts {
  std::optional<int> left{};
  bool is_output = false;
};

struct GemmShape {
  GemmRows rows;
  std::vector<Segment> segments;  // the parts of each row; their lengths add up to the depth
  Index columns = 0;
  Index output_stride = 0;
  GemmWeights weights;
  std::vector<GemmBatch> batches{};               // innermost last
  Index uses = 1;                                 // how often the kernel calls the GEMM in each run
  bool applies_epilogue = true;                   // false unless the result is the node's output
  std::shared_ptr<const float> dequantization{};  // see `Tile`
  std::shared_ptr<const Rescaling> rescaling{};
  GemmPorts ports{};
};

/// The GEMM whose result is a dense array of `dims`, along which the operands move by these strides. The left operand
/// is contiguous along the depth.
[[gnu::cold]] inline GemmShape dense_gemm(const Dims& dims, const Dims& left_strides, const Dims& right_strides,
                                          Index depth, GemmWeights weights) {
  LoopNest<3> nest(dims, {left_strides, right_strides, row_major_strides(dims)});
  nest.outer.insert(nest.outer.end(), {nest.rows, nest.columns});
  std::vector<GemmBatch> axes;
  for (const auto& [size, strides] : nest.outer) axes.push_back({size, strides[0], strides[1], strides[2]});

  const GemmBatch columns = axes.back().left_stride == 0 ? std::exchange(axes.back(), {}) : GemmBatch{};
  weights.column_stride = columns.weights_stride;
  // The rows are the longest axis along which the weights stay the same.
  const auto longest = std::ranges::max_element(
      axes, {}, [](const GemmBatch& axis) { return axis.weights_stride == 0 ? axis.count : 0; });
  const GemmBatch rows = longest->weights_stride == 0 ? std::exchange(*longest, {}) : GemmBatch{};
  return {.rows = {rows.count, rows.left_stride},
          .segments = {{0, depth}},
          .columns = columns.count,
          .output_stride = std::max(rows.output_stride, columns.count),
          .weights = weights,
          .batches = std::move(axes)};
}

}  // namespace runnel::detail
