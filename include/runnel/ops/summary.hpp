#pragma once

// TensorFlow 1's summaries, which its training loops fetch. Each gives a serialised Summary message.

#include <runnel/ops/op.hpp>

namespace runnel {
namespace ops {

struct ScalarSummary {
  static constexpr std::string_view name = "ScalarSummary";
  static constexpr std::string_view signature = "tags: string, values: T -> summary: string";
  static constexpr DTypeSet types = dtypes::reals;
  static void infer(Inference& op) {
    require(compatible(op.shape(0), op.shape(1)), "the tags are {}, but the values {}", op.shape(0), op.shape(1));
    op.set_output(PartialShape());
  }
};

struct HistogramSummary {
  static constexpr std::string_view name = "HistogramSummary";
  static constexpr std::string_view signature = "tag: string, values: T -> summary: string";
  static constexpr DTypeSet types = dtypes::reals;
  static void infer(Inference& op) { op.set_output(op.shape(0, 0)); }
};

struct MergeSummary {
  static constexpr std::string_view name = "MergeSummary";
  static constexpr std::string_view signature = "inputs: N*string -> summary: string";
  static void infer(Inference& op) { op.set_output(PartialShape()); }
};

}  // namespace ops

namespace detail {
using SummaryOps = OpList<ops::ScalarSummary, ops::HistogramSummary, ops::MergeSummary>;
}  // namespace detail
}  // namespace runnel
