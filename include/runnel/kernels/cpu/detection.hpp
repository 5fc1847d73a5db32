#pragma once

#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/detection.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <span>

namespace runnel {
namespace detail {

/// Where LiteRT leaves a part of an output as it was, this writes zeros.
class Detector {
 public:
  explicit Detector(Binding& op)
      : batch_(op.shape(0)[0]),
        anchors_(op.shape(0)[1]),
        encoding_size_(op.shape(0)[2]),
        score_count_(op.shape(1)[2]),
        classes_(op.attribute<Index>("num_classes")),
        most_boxes_(op.attribute<Index>("max_detections")),
        most_classes_(op.attribute<Index>("max_classes_per_detection")),
        most_of_a_class_(op.attribute<bool>("use_regular_nms") ? op.attribute<Index>("detections_per_class") : 0),
        least_score_(op.attribute<float>("nms_score_threshold")),
        most_overlap_(op.attribute<float>("nms_iou_threshold")),
        scales_{op.attribute<float>("y_scale"), op.attribute<float>("x_scale"), op.attribute<float>("h_scale"),
                op.attribute<float>("w_scale")},
        candidates_(op.scratch<Detection>(add_dims(most_boxes_, anchors_))),
        labels_(op.scratch<Index>(classes_)) {}

  void operator()(const Call& call) const {
    const Index room = most_boxes_ * most_classes_;
    std::fill_n(call.output<float>(0), batch_ * room * 4, 0.0F);
    for (const int output : {1, 2}) std::fill_n(call.output<float>(output), batch_ * room, 0.0F);
    for (Index image = 0; image < batch_; ++image) {
      const Index count = most_of_a_class_ > 0 ? detect_each_class(call, image) : detect_best_classes(call, image);
      call.output<float>(3)[image] = static_cast<float>(count);
    }
  }

 private:
  /// Its top, left, bottom and right.
  using Box = std::array<float, 4>;

  struct Detection {
    float score;
    Index label;
    Index anchor;
    Box box;

    bool operator<(const Detection& other) const {
      return std::tie(other.score, label, anchor) < std::tie(score, other.label, other.anchor);
    }
  };

  /// Without the background's.
  const float* scores_of(const Call& call, Index image, Index anchor) const {
    return call.input<float>(1) + (image * anchors_ + anchor + 1) * score_count_ - classes_;
  }

  Box decode(const Call& call, Index image, Index anchor) const {
    const float* const encoding = call.input<float>(0) + (image * anchors_ + anchor) * encoding_size_;
    const float* const prior = call.input<float>(2) + anchor * 4;
    Box box;
    for (const int axis : {0, 1}) {
      const double size = prior[axis + 2];
      const auto centre = static_cast<float>(double{encoding[axis]} / scales_[axis] * size + prior[axis]);
      const auto half = static_cast<float>(0.5 * std::exp(double{encoding[axis + 2]} / scales_[axis + 2]) * size);
      box[axis] = centre - half;
      box[axis + 2] = centre + half;
    }
    return box;
  }

  static float overlap(const Box& a, const Box& b) {
    const auto area = [](const Box& box) { return (box[2] - box[0]) * (box[3] - box[1]); };
    if (area(a) <= 0 || area(b) <= 0) return 0;
    const auto shared = [&](int axis) {
      return std::max(std::min(a[axis + 2], b[axis + 2]) - std::max(a[axis], b[axis]), 0.0F);
    };
    const float both = shared(0) * shared(1);
    return both / (area(a) + area(b) - both);
  }

  /// Writes to `kept` the best anchors that overlap no better one, and returns how many those are.
  template <class Score>
  Index suppress(const Call& call, Index image, Index label, Index most, Detection* kept, const Score& score_of) const {
    Detection* end = kept;
    for (Index anchor = 0; anchor < anchors_; ++anchor) {
      const float score = score_of(scores_of(call, image, anchor));
      if (score >= least_score_) *end++ = {score, label, anchor, {}};
    }
    std::sort(kept, end);
    StopCheck stop = call.stop_check();
    stop.after(anchors_);
    Index count = 0;
    for (Detection* next = kept; next < end && count < most; ++next, stop.after(count)) {
      next->box = decode(call, image, next->anchor);
      const auto covers = [&](const Detection& better) { return overlap(better.box, next->box) > most_overlap_; };
      if (std::none_of(kept, kept + count, covers)) kept[count++] = *next;
    }
    return count;
  }

  void write(const Call& call, Index image, Index position, const Detection& detection) const {
    position += image * most_boxes_ * most_classes_;
    std::ranges::copy(detection.box, call.output<float>(0) + position * 4);
    call.output<float>(1)[position] = static_cast<float>(detection.label);
    call.output<float>(2)[position] = detection.score;
  }

  Index detect_each_class(const Call& call, Index image) const {
    Detection* const best = call[candidates_];
    Index count = 0;
    for (Index label = 0; label < classes_; ++label) {
      count += suppress(call, image, label, most_of_a_class_, best + count,
                        [&](const float* scores) { return scores[label]; });
      std::sort(best, best + count);
      count = std::min(count, most_boxes_);
    }
    for (Index i = 0; i < count; ++i) write(call, image, i, best[i]);
    return count;
  }

  /// Boxes compete whatever their classes, and each that stays is given with its best ones.
  Index detect_best_classes(const Call& call, Index image) const {
    Detection* const best = call[candidates_];
    const Index count = suppress(call, image, 0, most_boxes_, best,
                                 [&](const float* scores) { return *std::max_element(scores, scores + classes_); });
    const std::span labels(call[labels_], classes_);
    const Index given = std::min(most_classes_, classes_);
    for (Index i = 0; i < count; ++i) {
      const float* const scores = scores_of(call, image, best[i].anchor);
      std::iota(labels.begin(), labels.end(), 0);
      std::ranges::partial_sort(labels, labels.begin() + given, {}, [&](Index label) {
        return std::pair(std::isnan(scores[label]) ? HUGE_VALF : -scores[label], label);
      });
      for (Index j = 0; j < given; ++j)
        write(call, image, i * most_classes_ + j, {scores[labels[j]], labels[j], 0, best[i].box});
    }
    return count;
  }

  Index batch_;
  Index anchors_;
  Index encoding_size_;
  Index score_count_;
  Index classes_;
  Index most_boxes_;
  Index most_classes_;
  Index most_of_a_class_;  // 0 unless each class is taken by itself
  float least_score_;
  float most_overlap_;
  std::array<float, 4> scales_;
  Scratch<Detection> candidates_;
  Scratch<Index> labels_;
};

}  // namespace detail

template <>
struct Kernel<ops::DetectionPostProcess, Cpu> {
  template <class Lazy = void>
  static Launch bind(Binding& op) {
    return detail::Detector(op);
  }
};

}  // namespace runnel
