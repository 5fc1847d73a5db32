#pragma once

// Ops on ragged tensors. Each ragged tensor is given as its values and, for each ragged axis, a vector that divides the
// next axis into rows.

#include <runnel/detail/ops/gradient_tools.hpp>
#include <runnel/detail/ops/operand_checks.hpp>

#include <algorithm>
#include <string>
#include <vector>

namespace runnel {
namespace ops {

struct RaggedTensorToTensor {
  static constexpr std::string_view name = "RaggedTensorToTensor";
  static constexpr std::string_view signature =
      "shape: Tshape, values: T, default_value: T, row_partition_tensors: num_row_partition_tensors*Tindex -> result: "
      "T";
  static void infer(Inference& op) {
    const auto kinds = op.attribute<std::vector<std::string>>("row_partition_types");
    const bool has_row_count = !kinds.empty() && kinds[0] == "FIRST_DIM_SIZE";
    const int ragged_axes = static_cast<int>(kinds.size()) - (has_row_count ? 1 : 0);
    require(ragged_axes > 0 && std::ssize(kinds) == op.input_count() - 3, "the {} row partitions cannot be {}",
            op.input_count() - 3, detail::quote(detail::join(kinds)));
    for (int input = 3; input < op.input_count(); ++input) op.shape(input, input == 3 && has_row_count ? 0 : 1);
    const PartialShape& values = op.shape_of_rank_at_least(1, 1);
    require(op.shape(0).rank() <= 1, "the shape must be a vector, or -1");
    const detail::Elements wanted = op.elements(0);
    require(op.shape(0).rank() != 0 || wanted.empty() || wanted[0].value_or(-1) == -1,
            "the shape must be a vector, or -1");
    if (!values.has_rank()) return;
    const Dims item = detail::erase_dim(values.dims(), 0);
    require(op.shape(2).rank() <= std::ssize(item), "a default value of shape {} does not fit values of shape {}",
            op.shape(2), values);
    PartialShape shape = detail::join_dims(Dims(ragged_axes + 1, unknown_dim), item);
    if (op.shape(0).rank() == 1 && (!wanted.empty() || op.shape(0)[0] == 0)) {
      Dims dims;
      for (const std::optional<Index>& dim : wanted) dims.push_back(dim.value_or(unknown_dim));
      require(std::ranges::all_of(dims, [](Index dim) { return dim >= -1; }), "the shape cannot be {}", dims);
      shape = detail::merge_shapes(dims, shape);
    }
    op.set_output(shape);
  }
  static void gradient(auto& op) {
    auto operands = op.all_inputs();
    operands[1] = detail::positions_of(op, op.input(1));
    operands[2] = -1;
    const auto kinds = op.template attribute<std::vector<std::string>>("row_partition_types");
    const auto positions = op.make(name, operands, {{"row_partition_types", kinds}});
    op.pass(1, detail::summed_at_positions(op, op.dy(), positions, op.input(1)));
    op.pass_summed(2, where(positions < 0, op.dy(), 0));
  }
};

struct RaggedTensorToSparse {
  static constexpr std::string_view name = "RaggedTensorToSparse";
  static constexpr std::string_view signature =
      "rt_nested_splits: RAGGED_RANK*Tsplits, rt_dense_values: T -> sparse_indices: int64, sparse_values: T, "
      "sparse_dense_shape: int64";
  static void infer(Inference& op) {
    const int ragged_axes = op.input_count() - 1;
    require(ragged_axes > 0, "it needs row splits");
    for (int input = 0; input < ragged_axes; ++input) op.shape(input, 1);
    const PartialShape& values = op.shape_of_rank_at_least(ragged_axes, 1);
    const Index rank = values.has_rank() ? ragged_axes + values.rank() : unknown_dim;
    op.set_output(0, {values.size(), rank});
    op.set_output(1, {values.size()});
    op.set_output(2, {rank});
  }
  static void gradient(auto& op) {
    const int values = op.input_count() - 1;
    op.pass(values, reshape(op.dy(1), shape_of(op.input(values))));
  }
};

struct RaggedGather {
  static constexpr std::string_view name = "RaggedGather";
  static constexpr std::string_view signature =
      "params_nested_splits: PARAMS_RAGGED_RANK*Tsplits, params_dense_values: Tvalues, indices: Tindices -> "
      "output_nested_splits: OUTPUT_RAGGED_RANK*Tsplits, output_dense_values: Tvalues";
  static void infer(Inference& op) {
    detail::require_type_among(op, "Tsplits", dtypes::indices);
    detail::require_type_among(op, "Tvalues", dtypes::all);
    const int ragged_axes = op.input_count() - 2;
    const int result_axes = op.output_count() - 1;
    require(ragged_axes > 0 && result_axes >= ragged_axes, "cannot gather {} ragged axes into {}", ragged_axes,
            result_axes);
    for (int input = 0; input < ragged_axes; ++input) op.shape(input, 1);
    const PartialShape& values = op.shape_of_rank_at_least(ragged_axes, 1);
    op.shape(ragged_axes + 1, result_axes - ragged_axes + 1);
    for (int output = 0; output < result_axes; ++output) op.set_output(output, {unknown_dim});
    if (values.has_rank()) op.set_output(result_axes, detail::with_dim(values.dims(), 0, unknown_dim));
  }
  static void gradient(auto& op) {
    const int values = op.input_count() - 2;
    const int result = op.output_count() - 1;
    const auto count = detail::size_of_axis(op.input(values), 0);
    auto operands = op.all_inputs();
    operands[values] = op.make("Range", {0, count, 1});
    const auto rows = op.make(name, operands, {{"OUTPUT_RAGGED_RANK", result}}).output(result);
    op.pass(values, op.make("UnsortedSegmentSum", {op.dy(result), rows, count}));
  }
};

struct RaggedBincount {
  static constexpr std::string_view name = "RaggedBincount";
  static constexpr std::string_view signature = "splits: int64, values: Tidx, size: Tidx, weights: T -> output: T";
  static constexpr DTypeSet types = dtypes::indices | DTypeSet{DType::float32, DType::float64};
  static Attributes defaults() { return {{"binary_output", false}}; }
  static void infer(Inference& op) {
    detail::require_type_among(op, "Tidx", dtypes::indices);
    const Index splits = op.shape(0, 1)[0];
    require(splits != 0, "the row splits cannot be empty");
    if (op.shape(3).size() != 0 && is_known(op.shape(3).size()))
      detail::common_length(op.shape(3).size(), op.shape(1).size(), "weights", "values");
    op.shape(2, 0);
    op.set_output({is_known(splits) ? splits - 1 : unknown_dim, detail::size_input(op, 2, "the size")});
  }
};

struct RaggedRange {
  static constexpr std::string_view name = "RaggedRange";
  static constexpr std::string_view signature =
      "starts: T, limits: T, deltas: T -> rt_nested_splits: Tsplits, rt_dense_values: T";
  static constexpr DTypeSet types = dtypes::indices | DTypeSet{DType::float32, DType::float64};
  static Attributes defaults() { return {{"Tsplits", DType::int64}}; }
  static void infer(Inference& op) {
    detail::require_type_among(op, "Tsplits", dtypes::indices);
    Index rows = unknown_dim;
    for (const int input : {0, 1, 2}) {
      if (op.shape(input).rank() > 0)
        rows = detail::common_length(op.shape(input, 1)[0], rows, "bounds or steps", "rows");
    }
    op.set_output(0, {detail::add_dims(rows, 1)});
    op.set_output(1, {unknown_dim});
  }
};

}  // namespace ops

namespace detail {
using RaggedOps = OpList<ops::RaggedTensorToTensor, ops::RaggedTensorToSparse, ops::RaggedGather, ops::RaggedBincount,
                         ops::RaggedRange>;
}  // namespace detail
}  // namespace runnel
