#pragma once

// Ops that join, cut, search and hash strings.

#include <runnel/detail/ops/operand_checks.hpp>

#include <algorithm>
#include <limits>
#include <string>

namespace runnel {
namespace detail {

struct SplitsStrings {
  static void infer(Inference& op) {
    op.shape(0, 1);
    op.shape(1, 0);
    op.set_output(0, {unknown_dim, 2});
    op.set_output(1, {unknown_dim});
    op.set_output(2, {2});
  }
};

struct ChangesCase : KeepsShape {
  static constexpr std::string_view signature = "input: string -> output: string";
  static Attributes defaults() { return {{"encoding", ""}}; }
};

struct HashesStrings {
  static constexpr std::string_view signature = "input: string -> output: int64";
  static void infer(Inference& op) {
    require(op.attribute<Index>("num_buckets") > 0, "num_buckets cannot be {}", op.attribute<Index>("num_buckets"));
    op.set_output(op.shape(0));
  }
};

/// The rule of ops that treat each string of input 0 alike, and whose other inputs are scalars.
struct AppliesPattern {
  static void infer(Inference& op) {
    for (int input = 1; input < op.input_count(); ++input) op.shape(input, 0);
    op.set_output(op.shape(0));
  }
};

}  // namespace detail

namespace ops {

struct StringJoin {
  static constexpr std::string_view name = "StringJoin";
  static constexpr std::string_view signature = "inputs: N*string -> output: string";
  static Attributes defaults() { return {{"separator", ""}}; }
  static void infer(Inference& op) {
    PartialShape shape;
    for (int input = 0; input < op.input_count(); ++input) {
      if (op.shape(input).rank() == 0) continue;  // a scalar is joined to every element
      shape = shape.rank() == 0 ? op.shape(input) : detail::merge_shapes(shape, op.shape(input));
    }
    op.set_output(shape);
  }
};

struct ReduceJoin {
  static constexpr std::string_view name = "ReduceJoin";
  static constexpr std::string_view signature = "inputs: string, reduction_indices: int32 -> output: string";
  static Attributes defaults() { return {{"keep_dims", false}, {"separator", ""}}; }
  static void infer(Inference& op) {
    const PartialShape& input = op.shape(0);
    require(op.shape(1).rank() <= 1, "the axes must be a scalar or a vector, but their shape is {}", op.shape(1));
    const std::optional<Dims> axes = op.integers(1);
    if (!axes || !input.has_rank()) return;
    for (const Index axis : *axes) {
      if (axis < -input.rank() || axis >= input.rank())
        fail(Code::out_of_range, "the shape {} has no axis {}", input, axis);
    }
    const std::vector<bool> joined = detail::mark_axes(*axes, input.rank());
    Dims dims;
    for (int axis = 0; axis < input.rank(); ++axis) {
      if (!joined[axis] || op.attribute<bool>("keep_dims")) dims.push_back(joined[axis] ? 1 : input[axis]);
    }
    op.set_output(dims);
  }
};

struct StringSplit : detail::SplitsStrings {
  static constexpr std::string_view name = "StringSplit";
  static constexpr std::string_view signature =
      "input: string, delimiter: string -> indices: int64, values: string, shape: int64";
  static Attributes defaults() { return {{"skip_empty", true}}; }
};

struct StringSplitV2 : detail::SplitsStrings {
  static constexpr std::string_view name = "StringSplitV2";
  static constexpr std::string_view signature =
      "input: string, sep: string -> indices: int64, values: string, shape: int64";
  static Attributes defaults() { return {{"maxsplit", -1}}; }
};

struct StringNGrams {
  static constexpr std::string_view name = "StringNGrams";
  static constexpr std::string_view signature =
      "data: string, data_splits: Tsplits -> ngrams: string, ngrams_splits: Tsplits";
  static void infer(Inference& op) {
    constexpr Index most = std::numeric_limits<std::int32_t>::max();
    detail::require_type_among(op, "Tsplits", dtypes::indices);
    const auto widths = op.attribute<Dims>("ngram_widths");
    require(std::ranges::all_of(widths, [](Index width) { return width > 0 && width <= most; }),
            "ngram_widths cannot be {}", widths);
    require(op.attribute<Index>("pad_width") <= most, "pad_width cannot be {}", op.attribute<Index>("pad_width"));
    op.shape(0, 1);
    op.set_output(0, {unknown_dim});
    op.set_output(1, op.shape(1, 1));
  }
};

struct StringLower : detail::ChangesCase {
  static constexpr std::string_view name = "StringLower";
};

struct StringUpper : detail::ChangesCase {
  static constexpr std::string_view name = "StringUpper";
};

struct StringStrip : detail::KeepsShape {
  static constexpr std::string_view name = "StringStrip";
  static constexpr std::string_view signature = "input: string -> output: string";
};

struct StringLength : detail::KeepsShape {
  static constexpr std::string_view name = "StringLength";
  static constexpr std::string_view signature = "input: string -> output: int32";
  static Attributes defaults() { return {{"unit", "BYTE"}}; }
};

struct Substr {
  static constexpr std::string_view name = "Substr";
  static constexpr std::string_view signature = "input: string, pos: T, len: T -> output: string";
  static constexpr DTypeSet types = dtypes::indices;
  static Attributes defaults() { return {{"unit", "BYTE"}}; }
  static void infer(Inference& op) {
    op.set_output(detail::broadcast(op.shape(0), detail::merge_shapes(op.shape(1), op.shape(2))));
  }
};

struct StringToHashBucketFast : detail::HashesStrings {
  static constexpr std::string_view name = "StringToHashBucketFast";
};

struct StringToHashBucketStrong : detail::HashesStrings {
  static constexpr std::string_view name = "StringToHashBucketStrong";
};

struct StringToHashBucket : detail::HashesStrings {
  static constexpr std::string_view name = "StringToHashBucket";
  static constexpr std::string_view signature = "string_tensor: string -> output: int64";
};

struct RegexFullMatch : detail::AppliesPattern {
  static constexpr std::string_view name = "RegexFullMatch";
  static constexpr std::string_view signature = "input: string, pattern: string -> output: bool";
};

struct StaticRegexFullMatch : detail::AppliesPattern {
  static constexpr std::string_view name = "StaticRegexFullMatch";
  static constexpr std::string_view signature = "input: string -> output: bool";
};

struct RegexReplace : detail::AppliesPattern {
  static constexpr std::string_view name = "RegexReplace";
  static constexpr std::string_view signature = "input: string, pattern: string, rewrite: string -> output: string";
  static Attributes defaults() { return {{"replace_global", true}}; }
};

struct StaticRegexReplace : RegexReplace {
  static constexpr std::string_view name = "StaticRegexReplace";
  static constexpr std::string_view signature = "input: string -> output: string";
};

}  // namespace ops

namespace detail {
using StringOps = OpList<ops::StringJoin, ops::ReduceJoin, ops::StringSplit, ops::StringSplitV2, ops::StringNGrams,
                         ops::StringLower, ops::StringUpper, ops::StringStrip, ops::StringLength, ops::Substr,
                         ops::StringToHashBucketFast, ops::StringToHashBucketStrong, ops::StringToHashBucket,
                         ops::RegexFullMatch, ops::StaticRegexFullMatch, ops::RegexReplace, ops::StaticRegexReplace>;
}  // namespace detail
}  // namespace runnel
