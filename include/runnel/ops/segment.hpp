#pragma once

// Ops that fold the rows which have the same segment id. Each has a `Rule`, the binary op that combines two elements.

#include <runnel/detail/ops/dimensions.hpp>
#include <runnel/detail/ops/gradient_tools.hpp>
#include <runnel/detail/ops/operand_checks.hpp>
#include <runnel/ops/binary.hpp>
#include <runnel/ops/op.hpp>
#include <runnel/ops/reorder.hpp>
#include <runnel/ops/scatter.hpp>

#include <algorithm>
#include <cstdint>

namespace runnel {
namespace detail {

/// What a segment without rows gives.
enum class EmptySegment : std::uint8_t { zero, one, lowest_finite, highest_finite };

struct Segmented {};

/// For gradient rules: the row of `segments` that belongs to each row of the data, or zeros if that is left out.
auto rows_of_segments(const auto& op, const auto& segments) {
  const auto zeros = zeros_like(reduce_sum(segments, 0, true));
  return gather(op.make("ConcatV2", {zeros, segments, 0}), maximum(op.input(1) + 1, 0));
}

/// For gradient rules: `x`, which has the data's shape, folded by the op `type` into the node's segments.
auto into_segments(const auto& op, std::string_view type, const auto& x) {
  return op.make(type, {x, op.input(1), size_of_axis(op.output(), 0)});
}

/// Rows that tie for a segment's maximum or minimum share its gradient.
void pass_to_segment_extremes(auto& op) {
  const auto chosen = cast(equal(op.input(), rows_of_segments(op, op.output())), op.input().dtype());
  const auto counts = into_segments(op, "UnsortedSegmentSum", chosen);
  op.pass(0, chosen * rows_of_segments(op, op.dy() / maximum(counts, 1)));
}

/// The product of a segment's other rows is that of all which are not zero, over this one, unless another is zero.
void pass_to_segment_factors(auto& op) {
  const auto is_zero = equal(op.input(), 0);
  const auto zeros = cast(is_zero, DType::int32);
  const auto other_zeros = rows_of_segments(op, into_segments(op, "UnsortedSegmentSum", zeros)) - zeros;
  const auto factors = conj(where(is_zero, 1, op.input()));
  const auto whole = rows_of_segments(op, op.dy() * into_segments(op, "UnsortedSegmentProd", factors));
  op.pass(0, where(other_zeros > 0, 0, whole / factors));
}

template <class CombiningRule, EmptySegment if_empty>
struct Segments : Segmented {
  using Rule = CombiningRule;
  static constexpr DTypeSet types = Rule::types - dtypes::strings - dtypes::booleans;
  static constexpr EmptySegment empty = if_empty;
};

/// The base of the ops whose segment ids are sorted, so that the last id tells how many segments there are.
template <class Rule, EmptySegment if_empty = EmptySegment::zero>
struct SortedSegments : Segments<Rule, if_empty> {
  static constexpr std::string_view signature = "data: T, segment_ids: Tindices -> output: T";
  static void infer(Inference& op) {
    const PartialShape row = slice_shape(op.shape(0), op.shape(1, 1));
    Index count = unknown_dim;
    if (const std::optional<Dims> ids = op.integers(1)) {
      require(std::ranges::is_sorted(*ids), "the segment ids must be sorted");
      require(ids->empty() || ids->front() >= 0, "a segment id cannot be negative");
      count = ids->empty() ? 0 : add_dims(ids->back(), 1);
    }
    op.set_output(stacked_shape(count, row));
  }
};

/// The base of the ops whose ids are in any order, and which have the number of segments as an input. A row with a
/// negative id is left out.
template <class Rule, EmptySegment if_empty>
struct CountedSegments : Segments<Rule, if_empty> {
  static constexpr std::string_view signature =
      "data: T, segment_ids: Tindices, num_segments: Tnumsegments -> output: T";
  static void infer(Inference& op) {
    op.shape(2, 0);
    op.set_output(stacked_shape(size_input(op, 2, "num_segments"), slice_shape(op.shape(0), op.shape(1))));
  }
};

}  // namespace detail

namespace ops {

struct SegmentSum : detail::SortedSegments<detail::Accumulate> {
  static constexpr std::string_view name = "SegmentSum";
  static void gradient(auto& op) { op.pass(0, gather(op.dy(), op.input(1))); }
};

struct SegmentMean : SegmentSum, detail::DividesByCount {
  static constexpr std::string_view name = "SegmentMean";
  static void gradient(auto& op) {
    op.pass(0, gather(op.dy() / op.make("SegmentSum", {ones_like(op.input()), op.input(1)}), op.input(1)));
  }
};

struct SegmentProd : detail::SortedSegments<Mul, detail::EmptySegment::one> {
  static constexpr std::string_view name = "SegmentProd";
  static void gradient(auto& op) { detail::pass_to_segment_factors(op); }
};

struct SegmentMax : detail::SortedSegments<Maximum> {
  static constexpr std::string_view name = "SegmentMax";
  static void gradient(auto& op) { detail::pass_to_segment_extremes(op); }
};

struct SegmentMin : detail::SortedSegments<Minimum> {
  static constexpr std::string_view name = "SegmentMin";
  static void gradient(auto& op) { detail::pass_to_segment_extremes(op); }
};

struct UnsortedSegmentSum : detail::CountedSegments<detail::Accumulate, detail::EmptySegment::zero> {
  static constexpr std::string_view name = "UnsortedSegmentSum";
  static void gradient(auto& op) { op.pass(0, detail::rows_of_segments(op, op.dy())); }
};

struct UnsortedSegmentProd : detail::CountedSegments<Mul, detail::EmptySegment::one> {
  static constexpr std::string_view name = "UnsortedSegmentProd";
  static void gradient(auto& op) { detail::pass_to_segment_factors(op); }
};

struct UnsortedSegmentMax : detail::CountedSegments<Maximum, detail::EmptySegment::lowest_finite> {
  static constexpr std::string_view name = "UnsortedSegmentMax";
  static void gradient(auto& op) { detail::pass_to_segment_extremes(op); }
};

struct UnsortedSegmentMin : detail::CountedSegments<Minimum, detail::EmptySegment::highest_finite> {
  static constexpr std::string_view name = "UnsortedSegmentMin";
  static void gradient(auto& op) { detail::pass_to_segment_extremes(op); }
};

struct SegmentSumV2 : UnsortedSegmentSum {
  static constexpr std::string_view name = "SegmentSumV2";
};

struct SegmentProdV2 : UnsortedSegmentProd {
  static constexpr std::string_view name = "SegmentProdV2";
};

struct SegmentMaxV2 : UnsortedSegmentMax {
  static constexpr std::string_view name = "SegmentMaxV2";
};

struct SegmentMinV2 : UnsortedSegmentMin {
  static constexpr std::string_view name = "SegmentMinV2";
};

}  // namespace ops

namespace detail {
using SegmentOps =
    OpList<ops::SegmentSum, ops::SegmentMean, ops::SegmentProd, ops::SegmentMax, ops::SegmentMin,
           ops::UnsortedSegmentSum, ops::UnsortedSegmentProd, ops::UnsortedSegmentMax, ops::UnsortedSegmentMin,
           ops::SegmentSumV2, ops::SegmentProdV2, ops::SegmentMaxV2, ops::SegmentMinV2>;
}  // namespace detail
}  // namespace runnel
