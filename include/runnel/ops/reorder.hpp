#pragma once

// Ops that move slices to places that other tensors decide.

#include <runnel/detail/ops/dimensions.hpp>
#include <runnel/detail/ops/gradient_tools.hpp>
#include <runnel/ops/op.hpp>

#include <algorithm>
#include <cstdint>
#include <span>

namespace runnel {
namespace detail {

/// The shape of the slices of `data`, which has one for each element of `indices`.
inline PartialShape slice_shape(const PartialShape& data, const PartialShape& indices) {
  if (!data.has_rank() || !indices.has_rank()) return PartialShape::unknown();
  require(data.rank() >= indices.rank() && compatible(slice_dims(data.dims(), 0, indices.rank()), indices),
          "the data's shape {} must start with the indices' shape {}", data, indices);
  return slice_dims(data.dims(), indices.rank(), data.rank());
}

}  // namespace detail

namespace ops {

struct ReverseSequence {
  static constexpr std::string_view name = "ReverseSequence";
  static constexpr std::string_view signature = "input: T, seq_lengths: Tlen -> output: T";
  static Attributes defaults() { return {{"batch_dim", 0}}; }
  static void infer(Inference& op) {
    const PartialShape& input = op.shape(0);
    const PartialShape lengths = op.shape(1, 1);
    op.set_output(input);
    if (!input.has_rank()) return;
    const auto batch = op.attribute<Index>("batch_dim");
    const auto sequence = op.attribute<Index>("seq_dim");
    require(batch != sequence && std::min(batch, sequence) >= 0 && std::max(batch, sequence) < input.rank(),
            "batch_dim = {} and seq_dim = {} must be two axes of {}", batch, sequence, input);
    require(compatible(lengths[0], input.dims()[batch]), "lengths of shape {} do not fit axis {} of {}", lengths, batch,
            input);
  }
  static void gradient(auto& op) { op.pass(0, op.make(name, {op.dy(), op.input(1)}, op.attributes())); }
};

struct Roll {
  static constexpr std::string_view name = "Roll";
  static constexpr std::string_view signature = "input: T, shift: Tshift, axis: Taxis -> output: T";
  static void infer(Inference& op) {
    const PartialShape& input = op.shape_of_rank_at_least(0, 1);
    const PartialShape lists = detail::merge_shapes(op.shape(1), op.shape(2));
    require(lists.rank() <= 1, "shift and axis must be scalars or vectors, but their shape is {}", lists);
    op.set_output(input);
    const std::optional<Dims> axes = op.integers(2);
    if (!axes || !input.has_rank()) return;
    for (const Index axis : *axes) detail::normalize_axis(axis, input.rank());
  }
  static void gradient(auto& op) { op.pass(0, op.make(name, {op.dy(), -op.input(1), op.input(2)})); }
};

struct DynamicPartition {
  static constexpr std::string_view name = "DynamicPartition";
  static constexpr std::string_view signature = "data: T, partitions: int32 -> outputs: num_partitions*T";
  static void infer(Inference& op) {
    require(op.output_count() > 0, "num_partitions must be at least 1");
    const PartialShape slice = detail::slice_shape(op.shape(0), op.shape(1));
    const Tensor* partitions = op.value(1);
    Dims counts(op.output_count(), partitions != nullptr ? 0 : unknown_dim);
    for (const Index partition :
         partitions != nullptr ? partitions->values<std::int32_t>() : std::span<const std::int32_t>()) {
      require(partition >= 0 && partition < op.output_count(), "the partition {} is outside [0, {})", partition,
              op.output_count());
      ++counts[partition];
    }
    for (int i = 0; i < op.output_count(); ++i) op.set_output(i, detail::stacked_shape(counts[i], slice));
  }
  static void gradient(auto& op) {
    const auto rows =
        op.make(name, {detail::positions_of(op, op.input(1)), op.input(1)}, {{"num_partitions", op.output_count()}});
    auto operands = op.all_dys();
    for (int i = 0; i < op.output_count(); ++i) operands.emplace(operands.begin() + i, rows.output(i));
    op.pass(0, reshape(op.make("DynamicStitch", operands, {{"N", op.output_count()}}), shape_of(op.input())));
  }
};

struct DynamicStitch {
  static constexpr std::string_view name = "DynamicStitch";
  static constexpr std::string_view signature = "indices: N*int32, data: N*T -> merged: T";
  static void infer(Inference& op) {
    const int count = op.input_count() / 2;
    require(count > 0, "it needs at least one tensor");
    PartialShape slice = PartialShape::unknown();
    Index rows = 0;
    bool knows_rows = true;
    for (int i = 0; i < count; ++i) {
      slice = detail::merge_shapes(slice, detail::slice_shape(op.shape(count + i), op.shape(i)));
      const Tensor* indices = op.value(i);
      knows_rows = knows_rows && indices != nullptr;
      if (indices == nullptr) continue;
      for (const Index index : indices->values<std::int32_t>()) {
        require(index >= 0, "an index cannot be {}", index);
        rows = std::max(rows, index + 1);
      }
    }
    op.set_output(detail::stacked_shape(knows_rows ? rows : unknown_dim, slice));
  }
  /// As in TensorFlow, a row that a later one replaces gets the gradient too.
  static void gradient(auto& op) {
    const int count = op.input_count() / 2;
    for (int i = 0; i < count; ++i) op.pass(count + i, gather(op.dy(), op.input(i)));
  }
};

struct ParallelDynamicStitch : DynamicStitch {
  static constexpr std::string_view name = "ParallelDynamicStitch";
};

}  // namespace ops

namespace detail {
using ReorderOps =
    OpList<ops::ReverseSequence, ops::Roll, ops::DynamicPartition, ops::DynamicStitch, ops::ParallelDynamicStitch>;
}  // namespace detail
}  // namespace runnel
