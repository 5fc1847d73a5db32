#pragma once

#include <runnel/detail/ops/dimensions.hpp>
#include <runnel/ops/op.hpp>

namespace runnel {
namespace ops {

/// TFLite_Detection_PostProcess, which ends an SSD in a .tflite model. It decodes the boxes against their anchors, and
/// keeps the best that do not overlap. Its attributes are that op's options.
struct DetectionPostProcess {
  static constexpr std::string_view name = "_DetectionPostProcess";
  static constexpr std::string_view signature =
      "encodings: float32, class_scores: float32, anchors: float32 -> boxes: float32, classes: float32, scores: "
      "float32, "
      "count: float32";

  static Attributes defaults() { return {{"detections_per_class", Index{100}}, {"use_regular_nms", false}}; }

  static void infer(Inference& op) {
    const PartialShape encodings = op.shape(0, 3);
    const PartialShape scores = op.shape(1, 3);
    const PartialShape anchors = op.shape(2, 2);
    const Index batch = detail::merge_shapes({encodings[0]}, {scores[0]})[0];
    require(compatible(encodings[1], scores[1]) && compatible(encodings[1], anchors[0]) && compatible(anchors[1], 4) &&
                (!is_known(encodings[2]) || encodings[2] >= 4),
            "the encodings {}, the scores {} and the anchors {} do not fit each other", encodings, scores, anchors);
    for (const char* count : {"max_detections", "max_classes_per_detection", "detections_per_class", "num_classes"}) {
      require(op.attribute<Index>(count) > 0, "{} must be positive, but is {}", count, op.attribute<Index>(count));
    }
    const auto classes = op.attribute<Index>("num_classes");
    require(!is_known(scores[2]) || scores[2] == classes || scores[2] - 1 == classes,
            "there are {} scores for {} classes and perhaps a background", scores[2], classes);

    const Index most =
        detail::multiply_dims(op.attribute<Index>("max_detections"), op.attribute<Index>("max_classes_per_detection"));
    op.set_output(0, {batch, most, 4});
    op.set_output(1, {batch, most});
    op.set_output(2, {batch, most});
    op.set_output(3, {batch});
  }
};

}  // namespace ops

namespace detail {
using DetectionOps = OpList<ops::DetectionPostProcess>;
}  // namespace detail

}  // namespace runnel
