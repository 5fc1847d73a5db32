#pragma once

// Ops that fold the rows which have the same segment id. Each has a `Rule`, the binary op that combines two elements.

#include <runnel/detail/ops/dimensions.hpp>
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
};

struct SegmentMax : detail::SortedSegments<Maximum> {
  static constexpr std::string_view name = "SegmentMax";
};

struct SegmentMin : detail::SortedSegments<Minimum> {
  static constexpr std::string_view name = "SegmentMin";
};

struct UnsortedSegmentSum : detail::CountedSegments<detail::Accumulate, detail::EmptySegment::zero> {
  static constexpr std::string_view name = "UnsortedSegmentSum";
  static void gradient(auto& op) {
    const auto zeros = zeros_like(reduce_sum(op.dy(), 0, true));  // for the rows that are left out
    op.pass(0, gather(op.make("ConcatV2", {zeros, op.dy(), 0}), maximum(op.input(1) + 1, 0)));
  }
};

struct UnsortedSegmentProd : detail::CountedSegments<Mul, detail::EmptySegment::one> {
  static constexpr std::string_view name = "UnsortedSegmentProd";
};

struct UnsortedSegmentMax : detail::CountedSegments<Maximum, detail::EmptySegment::lowest_finite> {
  static constexpr std::string_view name = "UnsortedSegmentMax";
};

struct UnsortedSegmentMin : detail::CountedSegments<Minimum, detail::EmptySegment::highest_finite> {
  static constexpr std::string_view name = "UnsortedSegmentMin";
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
