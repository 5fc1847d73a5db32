#pragma once

// Non-maximum suppression: picks the boxes that score best, and drops those that overlap a better one.

#include <runnel/detail/ops/operand_checks.hpp>

#include <algorithm>

namespace runnel {
namespace detail {

struct SuppressesBoxes {
  static constexpr DTypeSet types = {DType::float16, DType::float32};
  static Attributes defaults() { return {{"pad_to_max_output_size", false}}; }
  static void infer(Inference& op) {
    common_length(op.shape(0, 2)[1], 4, "coordinates", "sides of a box");
    infer_selection(op);
  }
  static void infer_selection(Inference& op) {
    common_length(op.shape(1, 1)[0], op.shape(0, 2)[0], "scores", "boxes");
    for (int input = 2; input < op.input_count(); ++input) op.shape(input, 0);
    const Index most = size_input(op, 2, "max_output_size");
    const int vectors = std::max(op.output_count() - 1, 1);
    for (int output = 0; output < vectors; ++output)
      op.set_output(output, {op.attribute<bool>("pad_to_max_output_size") ? most : unknown_dim});
    if (op.output_count() > 1) op.set_output(vectors, {});
  }
};

}  // namespace detail

namespace ops {

struct NonMaxSuppression : detail::SuppressesBoxes {
  static constexpr std::string_view name = "NonMaxSuppression";
  static constexpr std::string_view signature =
      "boxes: float32, scores: float32, max_output_size: int32 -> selected_indices: int32";
  static Attributes defaults() { return {{"iou_threshold", 0.5F}, {"pad_to_max_output_size", false}}; }
};

struct NonMaxSuppressionV2 : detail::SuppressesBoxes {
  static constexpr std::string_view name = "NonMaxSuppressionV2";
  static constexpr std::string_view signature =
      "boxes: T, scores: T, max_output_size: int32, iou_threshold: T_threshold -> selected_indices: int32";
};

struct NonMaxSuppressionV3 : detail::SuppressesBoxes {
  static constexpr std::string_view name = "NonMaxSuppressionV3";
  static constexpr std::string_view signature =
      "boxes: T, scores: T, max_output_size: int32, iou_threshold: T_threshold, score_threshold: T_threshold -> "
      "selected_indices: int32";
};

struct NonMaxSuppressionV4 : detail::SuppressesBoxes {
  static constexpr std::string_view name = "NonMaxSuppressionV4";
  static constexpr std::string_view signature =
      "boxes: T, scores: T, max_output_size: int32, iou_threshold: T_threshold, score_threshold: T_threshold -> "
      "selected_indices: int32, valid_outputs: int32";
};

struct NonMaxSuppressionV5 : detail::SuppressesBoxes {
  static constexpr std::string_view name = "NonMaxSuppressionV5";
  static constexpr std::string_view signature =
      "boxes: T, scores: T, max_output_size: int32, iou_threshold: T, score_threshold: T, soft_nms_sigma: T -> "
      "selected_indices: int32, selected_scores: T, valid_outputs: int32";
};

struct NonMaxSuppressionWithOverlaps : detail::SuppressesBoxes {
  static constexpr std::string_view name = "NonMaxSuppressionWithOverlaps";
  static constexpr std::string_view signature =
      "overlaps: float32, scores: float32, max_output_size: int32, overlap_threshold: float32, score_threshold: "
      "float32 -> selected_indices: int32";
  static void infer(Inference& op) {
    detail::common_length(op.shape(0, 2)[1], op.shape(0, 2)[0], "columns of overlaps", "rows");
    infer_selection(op);
  }
};

struct CombinedNonMaxSuppression {
  static constexpr std::string_view name = "CombinedNonMaxSuppression";
  static constexpr std::string_view signature =
      "boxes: float32, scores: float32, max_output_size_per_class: int32, max_total_size: int32, iou_threshold: "
      "float32, score_threshold: float32 -> nmsed_boxes: float32, nmsed_scores: float32, nmsed_classes: float32, "
      "valid_detections: int32";
  static Attributes defaults() { return {{"pad_per_class", false}, {"clip_boxes", true}}; }
  static void infer(Inference& op) {
    const PartialShape boxes = op.shape(0, 4);
    const PartialShape scores = op.shape(1, 3);
    require(compatible(boxes[0], scores[0]) && compatible(boxes[1], scores[1]) &&
                (boxes[2] == 1 || compatible(boxes[2], scores[2])) && compatible(boxes[3], 4),
            "boxes of shape {} do not go with scores of shape {}", boxes, scores);
    detail::require_scalar_inputs(op, {2, 3, 4, 5});
    const Index per_class = detail::size_input(op, 2, "max_output_size_per_class");
    Index count = detail::size_input(op, 3, "max_total_size");
    require(per_class != 0 && count != 0, "max_output_size_per_class and max_total_size cannot be 0");
    if (op.attribute<bool>("pad_per_class")) count = std::min(count, detail::multiply_dims(per_class, scores[2]));
    const Index batch = detail::merge_dims(boxes[0], scores[0]);
    op.set_output(0, {batch, count, 4});
    op.set_output(1, {batch, count});
    op.set_output(2, {batch, count});
    op.set_output(3, {batch});
  }
};

}  // namespace ops

namespace detail {
using BoxOps =
    OpList<ops::NonMaxSuppression, ops::NonMaxSuppressionV2, ops::NonMaxSuppressionV3, ops::NonMaxSuppressionV4,
           ops::NonMaxSuppressionV5, ops::NonMaxSuppressionWithOverlaps, ops::CombinedNonMaxSuppression>;
}  // namespace detail
}  // namespace runnel
