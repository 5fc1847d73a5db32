#pragma once

#include <runnel/detail/ops/operand_tools.hpp>
#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/boxes.hpp>

#include <algorithm>
#include <cmath>
#include <limits>
#include <queue>
#include <vector>

namespace runnel {
namespace detail {

/// A box is four numbers: y and x of one corner, and then of the opposite one. They may be any two opposite corners.
inline float intersection_over_union(const float* a, const float* b) {
  const auto area = [](const float* box) { return std::abs(box[2] - box[0]) * std::abs(box[3] - box[1]); };
  const auto shared_side = [&](int axis) {
    const float start = std::max(std::min(a[axis], a[axis + 2]), std::min(b[axis], b[axis + 2]));
    const float end = std::min(std::max(a[axis], a[axis + 2]), std::max(b[axis], b[axis + 2]));
    return std::max(end - start, 0.0F);
  };
  if (area(a) <= 0 || area(b) <= 0) return 0;
  const float shared = shared_side(0) * shared_side(1);
  return shared / (area(a) + area(b) - shared);
}

inline float checked_iou_threshold(float threshold) {
  require(threshold >= 0 && threshold <= 1, "iou_threshold must be in [0, 1], but is {}", threshold);
  return threshold;
}

struct ScoredBox {
  Index box;
  float score;
  std::size_t compared = 0;  // how many of the selected boxes it has been compared with

  friend bool operator<(const ScoredBox& a, const ScoredBox& b) {
    return a.score < b.score || (a.score == b.score && a.box > b.box);
  }
};

struct BoxSuppression {
  using Overlap = FunctionRef<float(Index, Index)>;

  Index max_boxes;
  float overlap_limit;
  float score_limit;
  /// Above 0, an overlap lowers a score instead of ruling the box out (Soft-NMS; Bodla and others, 2017).
  float sigma = 0;
  /// TFLite rules a box out from the limit on, and with Soft-NMS too.
  bool follows_tflite = false;

  template <class Lazy = void>
  std::vector<ScoredBox> select(const float* scores, Index count, Index stride, Overlap overlap,
                                StopCheck& stop) const {
    std::vector<ScoredBox> candidates;
    for (Index box = 0; box < count; ++box, stop.after()) {
      if (scores[box * stride] > score_limit) candidates.push_back({box, scores[box * stride]});
    }
    std::priority_queue queue(std::less<>(), std::move(candidates));
    std::vector<ScoredBox> selected;
    while (std::ssize(selected) < max_boxes && !queue.empty()) {
      stop.after(std::ssize(selected) + 1);
      const ScoredBox best = queue.top();
      queue.pop();
      const float score = suppressed_score(best, selected, overlap);
      if (score == best.score) {
        selected.push_back(best);
      } else if (score > score_limit) {
        queue.push({best.box, score, selected.size()});
      }
    }
    return selected;
  }

  float suppressed_score(const ScoredBox& candidate, const std::vector<ScoredBox>& selected, Overlap overlap) const {
    float score = candidate.score;
    for (std::size_t i = selected.size(); i-- > candidate.compared && score > score_limit;) {
      const float amount = overlap(candidate.box, selected[i].box);
      if (follows_tflite ? amount >= overlap_limit : sigma == 0 && amount > overlap_limit) return score_limit;
      if (sigma > 0) score *= std::exp(-0.5F / sigma * amount * amount);
    }
    return score;
  }
};

/// The outputs of a NonMaxSuppression op: the indices of the selected boxes, then for V5 their scores, and then for V4
/// and V5 how many there are.
template <class Lazy = void>
std::vector<Tensor> selection_outputs(const Evaluation& op, const std::vector<ScoredBox>& selected, Index max_boxes) {
  const Shape shape = {op.attribute<bool>("pad_to_max_output_size") ? max_boxes : std::ssize(selected)};
  std::vector results = {internals(op).budget().zeros(DType::int32, shape)};
  std::ranges::transform(selected, results[0].mutable_values<std::int32_t>().begin(), &ScoredBox::box);
  if (op.output_count() > 2) {
    Tensor& scores = results.emplace_back(internals(op).budget().zeros(op.output_dtype(1), shape));
    dispatch<SuppressesBoxes::types>(scores.dtype(), [&]<class T>() {
      std::ranges::transform(selected, scores.mutable_values<T>().begin(),
                             [](const ScoredBox& box) { return T(box.score); });
    });
  }
  if (op.output_count() > 1) results.push_back(index_tensor(DType::int32, {}, {std::ssize(selected)}));
  return results;
}

struct DetectedBox {
  const float* box;
  float score;
  Index label;
  std::size_t position;  // breaks ties
};

/// The boxes that each class keeps in one image, best first.
template <class Lazy = void>
std::vector<DetectedBox> detect_in_image(const BoxSuppression& rule, const float* boxes, const Shape& box_shape,
                                         const float* scores, Index classes, StopCheck& stop) {
  std::vector<DetectedBox> detections;
  for (Index label = 0; label < classes && box_shape[1] > 0; ++label) {
    const auto box_at = [&](Index box) { return boxes + 4 * (box * box_shape[2] + (box_shape[2] > 1 ? label : 0)); };
    const auto overlap = [&](Index a, Index b) { return intersection_over_union(box_at(a), box_at(b)); };
    for (const ScoredBox& kept : rule.select(scores + label, box_shape[1], classes, overlap, stop)) {
      detections.push_back({box_at(kept.box), kept.score, label, detections.size()});
    }
  }
  std::ranges::sort(detections, {}, [](const DetectedBox& found) { return std::pair(-found.score, found.position); });
  return detections;
}

}  // namespace detail

template <>
struct Kernel<ops::NonMaxSuppression, Cpu> {
  template <class Lazy = void>
  static std::vector<Tensor> compute(const Evaluation& op) {
    const auto scalar = [&](int input, float absent) {
      return input < op.input_count() ? detail::floats_of(op.input(input))[0] : absent;
    };
    const float iou_threshold = op.input_count() > 3 ? scalar(3, 0) : op.attribute<float>("iou_threshold");
    const detail::BoxSuppression rule{op.input(2).item<std::int32_t>(), detail::checked_iou_threshold(iou_threshold),
                                      scalar(4, std::numeric_limits<float>::lowest()), scalar(5, 0),
                                      op.has_attribute("as_tflite")};
    require(rule.sigma >= 0, "soft_nms_sigma cannot be {}", rule.sigma);
    const detail::Reservation reservation = detail::internals(op).budget().reserve_array(
        op.input(1).size(), 5 * sizeof(float) + 2 * sizeof(detail::ScoredBox));
    const std::vector<float> boxes = detail::floats_of(op.input(0));
    const std::vector<float> scores = detail::floats_of(op.input(1));
    const auto overlap = [&](Index a, Index b) {
      return detail::intersection_over_union(&boxes[4 * a], &boxes[4 * b]);
    };
    StopCheck stop = op.stop_check();
    return detail::selection_outputs(op, rule.select(scores.data(), std::ssize(scores), 1, overlap, stop),
                                     rule.max_boxes);
  }
};

template <>
struct Kernel<ops::NonMaxSuppressionV2, Cpu> : Kernel<ops::NonMaxSuppression, Cpu> {};

template <>
struct Kernel<ops::NonMaxSuppressionV3, Cpu> : Kernel<ops::NonMaxSuppression, Cpu> {};

template <>
struct Kernel<ops::NonMaxSuppressionV4, Cpu> : Kernel<ops::NonMaxSuppression, Cpu> {};

template <>
struct Kernel<ops::NonMaxSuppressionV5, Cpu> : Kernel<ops::NonMaxSuppression, Cpu> {};

template <>
struct Kernel<ops::NonMaxSuppressionWithOverlaps, Cpu> {
  template <class Lazy = void>
  static std::vector<Tensor> compute(const Evaluation& op) {
    const detail::BoxSuppression rule{op.input(2).item<std::int32_t>(), op.input(3).item<float>(),
                                      op.input(4).item<float>()};
    const auto overlaps = op.input(0).values<float>();
    const Index count = op.input(1).size();
    const auto overlap = [&](Index a, Index b) { return overlaps[a * count + b]; };
    StopCheck stop = op.stop_check();
    return detail::selection_outputs(op, rule.select(op.input(1).values<float>().data(), count, 1, overlap, stop),
                                     rule.max_boxes);
  }
};

template <>
struct Kernel<ops::CombinedNonMaxSuppression, Cpu> {
  template <class Lazy = void>
  static Launch bind(Binding& op) {
    return [boxes = op.shape(0), classes = op.shape(1)[2], max_total = op.output_shape()[1],
            clips = op.attribute<bool>("clip_boxes")](const Call& call) {
      const detail::BoxSuppression rule{*call.input<std::int32_t>(2),
                                        detail::checked_iou_threshold(*call.input<float>(4)), *call.input<float>(5)};
      static constexpr std::array<float, 4> no_box{};
      StopCheck stop = call.stop_check();
      for (Index image = 0; image < boxes[0]; ++image) {
        std::vector<detail::DetectedBox> found =
            detail::detect_in_image(rule, call.input<float>(0) + image * boxes.size(1, 4), boxes,
                                    call.input<float>(1) + image * boxes[1] * classes, classes, stop);
        call.output<std::int32_t>(3)[image] = static_cast<std::int32_t>(std::min(std::ssize(found), max_total));
        found.resize(max_total, {no_box.data(), 0, 0, 0});
        for (Index place = image * max_total; const auto& [box, score, label, position] : found) {
          std::transform(box, box + 4, call.output<float>(0) + 4 * place,
                         [&](float side) { return clips ? std::clamp(side, 0.0F, 1.0F) : side; });
          call.output<float>(1)[place] = score;
          call.output<float>(2)[place++] = static_cast<float>(label);
        }
      }
    };
  }
};

}  // namespace runnel
