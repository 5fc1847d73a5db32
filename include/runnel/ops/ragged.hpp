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

struct RaggedFillEmptyRows {
  static constexpr std::string_view name = "RaggedFillEmptyRows";
  static constexpr std::string_view signature =
      "value_rowids: int64, values: T, nrows: int64, default_value: T -> output_value_rowids: int64, output_values: T, "
      "empty_row_indicator: bool, reverse_index_map: int64";
  static void infer(Inference& op) {
    const Index count = detail::common_length(op.shape(0, 1)[0], op.shape(1, 1)[0], "row ids", "values");
    detail::require_scalar_inputs(op, {2, 3});
    for (const int output : {0, 1, 2}) op.set_output(output, {unknown_dim});
    op.set_output(3, {count});
  }
};

/// `input_order` has an R, an S or a D for each column, which is then the next ragged, sparse or dense one.
struct RaggedCross {
  static constexpr std::string_view name = "RaggedCross";
  static constexpr std::string_view signature =
      "ragged_values: ragged_values_types..., ragged_row_splits: ragged_splits_types..., sparse_indices: "
      "Nsparse*int64, "
      "sparse_values: sparse_values_types..., sparse_shape: Nsparse*int64, dense_inputs: dense_types... -> "
      "output_values: out_values_type, output_row_splits: out_row_splits_type";

  /// For each column, the inputs that hold it: its values and row splits; its indices, values and shape; or itself.
  static std::vector<std::vector<int>> column_inputs(const detail::NodeView& op) {
    const auto order = op.attribute<std::string>("input_order");
    const auto count = [&](char kind, std::string_view types) {
      const auto listed = std::ssize(op.attribute<std::vector<DType>>(types));
      require(std::ranges::count(order, kind) == listed, "input_order is {}, but {} has {} members",
              detail::quote(order), types, listed);
      return static_cast<int>(listed);
    };
    const int ragged = count('R', "ragged_values_types");
    const int sparse = count('S', "sparse_values_types");
    require(count('R', "ragged_splits_types") + sparse + count('D', "dense_types") == std::ssize(order) &&
                op.attribute<Index>("Nsparse") == sparse,
            "input_order cannot be {} for these inputs", detail::quote(order));
    std::vector<std::vector<int>> columns;
    for (int r = 0, s = 2 * ragged, d = s + 3 * sparse; const char kind : order) {
      if (kind == 'R') columns.push_back({r, r + ragged});
      if (kind == 'S') columns.push_back({s, s + sparse, s + 2 * sparse});
      if (kind == 'D') columns.push_back({d});
      ++(kind == 'R' ? r : (kind == 'S' ? s : d));
    }
    return columns;
  }

  static void infer(Inference& op) {
    detail::require_type_among(op, "out_values_type", {DType::int64, DType::string});
    detail::require_type_among(op, "out_row_splits_type", dtypes::indices);
    for (const std::vector<int>& inputs : column_inputs(op)) {
      const PartialShape first = op.shape(inputs[0], inputs.size() == 2 ? 1 : 2);
      if (inputs.size() == 2) {
        op.shape(inputs[1], 1);
        require(dtypes::indices.contains(op.dtype(inputs[1])), "row splits cannot be {}", op.dtype(inputs[1]));
      } else if (inputs.size() == 3) {
        detail::common_length(first[0], op.shape(inputs[1], 1)[0], "indices", "values");
        require(compatible(first[1], 2) && compatible(op.shape(inputs[2], 1)[0], 2), "only matrices can be crossed");
      }
    }
    op.set_output(0, {unknown_dim});
    op.set_output(1, {unknown_dim});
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
                         ops::RaggedFillEmptyRows, ops::RaggedCross, ops::RaggedRange>;
}  // namespace detail
}  // namespace runnel
