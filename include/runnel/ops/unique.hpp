#pragma once

// Ops that treat a tensor as a set. Results keep the order of first appearance, and NaN equals nothing.

#include <runnel/detail/ops/operand_checks.hpp>

namespace runnel {
namespace detail {

struct FindsUnique {
  static constexpr DTypeSet types = dtypes::all - dtypes::complexes - dtypes::float8s;
  static Attributes defaults() { return {{"out_idx", DType::int32}}; }
  static void infer(Inference& op) {
    require_type_among(op, "out_idx", dtypes::indices);
    for (int output = 1; output < op.output_count(); ++output) op.set_output(output, {unknown_dim});
    const std::optional<Dims> axes = op.input_count() > 1 ? op.vector(1) : Dims();
    if (!axes) return;
    require(axes->size() <= 1, "there can be one axis or none, but the axes are {}", *axes);
    const PartialShape input = axes->empty() ? op.shape(0, 1) : op.shape(0);
    if (!input.has_rank()) return;
    const int axis = axes->empty() ? 0 : normalize_axis(axes->front(), input.rank());
    op.set_output(0, with_dim(input.dims(), axis, unknown_dim));
    op.set_output(1, {input[axis]});
  }
};

}  // namespace detail

namespace ops {

struct Unique : detail::FindsUnique {
  static constexpr std::string_view name = "Unique";
  static constexpr std::string_view signature = "x: T -> y: T, idx: out_idx";
};

struct UniqueV2 : detail::FindsUnique {
  static constexpr std::string_view name = "UniqueV2";
  static constexpr std::string_view signature = "x: T, axis: Taxis -> y: T, idx: out_idx";
};

struct UniqueWithCounts : detail::FindsUnique {
  static constexpr std::string_view name = "UniqueWithCounts";
  static constexpr std::string_view signature = "x: T -> y: T, idx: out_idx, count: out_idx";
};

struct UniqueWithCountsV2 : detail::FindsUnique {
  static constexpr std::string_view name = "UniqueWithCountsV2";
  static constexpr std::string_view signature = "x: T, axis: Taxis -> y: T, idx: out_idx, count: out_idx";
};

struct ListDiff {
  static constexpr std::string_view name = "ListDiff";
  static constexpr std::string_view signature = "x: T, y: T -> out: T, idx: out_idx";
  static constexpr DTypeSet types = dtypes::all - dtypes::complexes - dtypes::float8s;
  static Attributes defaults() { return {{"out_idx", DType::int32}}; }
  static void infer(Inference& op) {
    detail::require_type_among(op, "out_idx", dtypes::indices);
    for (const int side : {0, 1}) {
      op.shape(side, 1);
      op.set_output(side, {unknown_dim});
    }
  }
};

}  // namespace ops

namespace detail {
using UniqueOps = OpList<ops::Unique, ops::UniqueV2, ops::UniqueWithCounts, ops::UniqueWithCountsV2, ops::ListDiff>;
}  // namespace detail
}  // namespace runnel
