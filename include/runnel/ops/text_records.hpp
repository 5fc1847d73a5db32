#pragma once

// Ops that take records of text apart, or put them together.

#include <runnel/detail/ops/operand_checks.hpp>

#include <algorithm>
#include <functional>
#include <string>

namespace runnel {
namespace ops {

/// Each column has a default, which is empty if the column is required.
struct DecodeCSV {
  static constexpr std::string_view name = "DecodeCSV";
  static constexpr std::string_view signature = "records: string, record_defaults: OUT_TYPE... -> output: OUT_TYPE...";
  static constexpr DTypeSet field_types = dtypes::indices | DTypeSet{DType::float32, DType::float64, DType::string};
  static Attributes defaults() {
    return {{"field_delim", ","}, {"use_quote_delim", true}, {"na_value", ""}, {"select_cols", Dims()}};
  }
  static void infer(Inference& op) {
    const auto delimiter = op.attribute<std::string>("field_delim");
    require(delimiter.size() == 1, "field_delim must be one byte, but is {}", detail::quote(delimiter));
    const auto selected = op.attribute<Dims>("select_cols");
    require(selected.empty() || (std::ssize(selected) == op.output_count() && selected[0] >= 0 &&
                                 std::ranges::adjacent_find(selected, std::greater_equal()) == selected.end()),
            "select_cols must be {} columns in rising order, but is {}", op.output_count(), selected);
    for (int field = 0; field < op.output_count(); ++field) {
      require(field_types.contains(op.output_dtype(field)), "a field cannot be {}", op.output_dtype(field));
      const PartialShape& fallback = op.shape(field + 1);
      require(fallback.rank() <= 1 && fallback.size() <= 1, "a field cannot have a default of shape {}", fallback);
      op.set_output(field, op.shape(0));
    }
  }
};

struct DecodeCompressed {
  static constexpr std::string_view name = "DecodeCompressed";
  static constexpr std::string_view signature = "bytes: string -> output: string";
  static Attributes defaults() { return {{"compression_type", ""}}; }
  static void infer(Inference& op) {
    detail::choice(op, "compression_type", {"", "ZLIB", "GZIP"});
    op.set_output(op.shape(0));
  }
};

struct UnsortedSegmentJoin {
  static constexpr std::string_view name = "UnsortedSegmentJoin";
  static constexpr std::string_view signature =
      "inputs: string, segment_ids: Tindices, num_segments: Tnumsegments -> output: string";
  static Attributes defaults() { return {{"separator", ""}}; }
  static void infer(Inference& op) {
    detail::require_type_among(op, "Tindices", dtypes::indices);
    detail::require_type_among(op, "Tnumsegments", dtypes::indices);
    const PartialShape& texts = op.shape(0);
    const PartialShape& ids = op.shape_of_rank_at_least(1, 1);
    op.shape(2, 0);
    const Index segments = detail::size_input(op, 2, "num_segments");
    if (!texts.has_rank() || !ids.has_rank()) return;
    require(ids.rank() <= texts.rank() && compatible(detail::slice_dims(texts.dims(), 0, ids.rank()), ids),
            "strings of shape {} cannot have segment ids of shape {}", texts, ids);
    op.set_output(detail::join_dims({segments}, detail::slice_dims(texts.dims(), ids.rank(), texts.rank())));
  }
};

}  // namespace ops

namespace detail {
using TextRecordOps = OpList<ops::DecodeCSV, ops::DecodeCompressed, ops::UnsortedSegmentJoin>;
}  // namespace detail
}  // namespace runnel
