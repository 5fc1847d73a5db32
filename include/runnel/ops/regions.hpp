#pragma once

// Ops that draw, cut out or choose rectangles of images. A box is its top, left, bottom and right, as shares of the
// image.

#include <runnel/detail/ops/operand_checks.hpp>
#include <runnel/ops/random.hpp>

#include <algorithm>
#include <string>
#include <vector>

namespace runnel {
namespace detail {

inline PartialShape box_batch_shape(const Inference& op, int input) {
  PartialShape boxes = op.shape(input, 3);
  require(compatible(boxes[2], 4), "a box must have 4 coordinates, but the boxes are {}", boxes);
  return boxes;
}

/// Chooses a random crop that covers enough of one of the boxes, and gives it as the operands of a Slice and as a box.
template <Seeding seeded>
struct SamplesCrop {
  static constexpr Seeding crop_seeding = seeded;
  static constexpr bool stateful = seeded == Seeding::attributes;
  static constexpr DTypeSet types = dtypes::signed_integers | DTypeSet{DType::uint8};
  static Attributes defaults() {
    Attributes all = {{"aspect_ratio_range", std::vector{0.75F, 1.33F}},
                      {"area_range", std::vector{0.05F, 1.0F}},
                      {"max_attempts", 100},
                      {"use_image_if_no_bounding_boxes", false}};
    if (stateful) {
      for (const char* name : {"seed", "seed2"}) all.set(name, 0);
    }
    return all;
  }
  static void infer(Inference& op) {
    require(compatible(op.shape(0, 1)[0], 3), "image_size must have 3 elements, but has {}", op.shape(0).size());
    require(box_batch_shape(op, 1).size() != 0 || op.attribute<bool>("use_image_if_no_bounding_boxes"),
            "there are no boxes, and use_image_if_no_bounding_boxes is not set");
    op.shape(2, 0);
    if (!stateful) check_random_seed(op, 3);
    const auto ratios = op.attribute<std::vector<float>>("aspect_ratio_range");
    require(ratios.size() == 2 && ratios[0] > 0 && ratios[1] > 0, "aspect_ratio_range cannot be {}", ratios);
    const auto areas = op.attribute<std::vector<float>>("area_range");
    require(areas.size() == 2 && std::ranges::all_of(areas, [](float area) { return area > 0 && area <= 1; }),
            "area_range cannot be {}", areas);
    constexpr Index most_attempts = 100'000;  // if no crop can succeed, all of them are made
    const auto attempts = op.attribute<Index>("max_attempts");
    require(attempts > 0 && attempts <= most_attempts, "max_attempts must be in [1, {}], but is {}", most_attempts,
            attempts);
    op.set_output(0, {3});
    op.set_output(1, {3});
    op.set_output(2, {1, 1, 4});
  }
};

}  // namespace detail

namespace ops {

struct DrawBoundingBoxes {
  static constexpr std::string_view name = "DrawBoundingBoxes";
  static constexpr std::string_view signature = "images: T, boxes: float32 -> output: T";
  static constexpr DTypeSet types = {DType::float32, DType::float16};
  static void infer(Inference& op) {
    const PartialShape images = op.shape(0, 4);
    detail::common_length(detail::box_batch_shape(op, 1)[0], images[0], "lists of boxes", "images");
    require(compatible(images[3], 1) || images[3] == 3 || images[3] == 4,
            "the images must have 1, 3 or 4 channels, but are {}", images);
    if (op.input_count() > 2) {
      const Index channels = op.shape(2, 2)[1];
      require(!is_known(channels) || channels >= images[3], "colours of {} channels cannot be drawn on {}", channels,
              images);
    }
    op.set_output(images);
  }
};

struct DrawBoundingBoxesV2 : DrawBoundingBoxes {
  static constexpr std::string_view name = "DrawBoundingBoxesV2";
  static constexpr std::string_view signature = "images: T, boxes: float32, colors: float32 -> output: T";
};

/// Cuts a window out of each image. What lies outside the image is filled with noise.
struct ExtractGlimpseV2 {
  static constexpr std::string_view name = "ExtractGlimpseV2";
  static constexpr std::string_view signature = "input: float32, size: int32, offsets: float32 -> glimpse: float32";
  static Attributes defaults() {
    return {{"centered", true}, {"normalized", true}, {"uniform_noise", true}, {"noise", "uniform"}};
  }
  static std::string noise_of(const detail::NodeView& op) {
    std::string noise = detail::choice(op, "noise", {"", "zero", "uniform", "gaussian"});
    if (!op.attribute<bool>("uniform_noise")) return noise.empty() ? "gaussian" : noise;
    require(noise.empty() || noise == "uniform", "uniform_noise is set, but noise is {}", detail::quote(noise));
    return "uniform";
  }
  static void infer(Inference& op) {
    noise_of(op);
    const PartialShape images = op.shape(0, 4);
    const PartialShape offsets = op.shape(2, 2);
    require(compatible(op.shape(1, 1)[0], 2) && compatible(offsets[1], 2),
            "the size and each offset must have 2 elements");
    const Index count = detail::common_length(offsets[0], images[0], "offsets", "images");
    const std::optional<Dims> size = op.vector(1);
    require(!size || std::ranges::min(*size) >= 0, "the size cannot be {}", size.value_or(Dims()));
    op.set_output({count, size ? (*size)[0] : unknown_dim, size ? (*size)[1] : unknown_dim, images[3]});
  }
};

struct SampleDistortedBoundingBoxV2 : detail::SamplesCrop<detail::Seeding::attributes> {
  static constexpr std::string_view name = "SampleDistortedBoundingBoxV2";
  static constexpr std::string_view signature =
      "image_size: T, bounding_boxes: float32, min_object_covered: float32 -> begin: T, size: T, bboxes: float32";
};

struct StatelessSampleDistortedBoundingBox : detail::SamplesCrop<detail::Seeding::seed> {
  static constexpr std::string_view name = "StatelessSampleDistortedBoundingBox";
  static constexpr std::string_view signature =
      "image_size: T, bounding_boxes: float32, min_object_covered: float32, seed: Tseed -> begin: T, size: T, bboxes: "
      "float32";
};

}  // namespace ops

namespace detail {
using RegionOps = OpList<ops::DrawBoundingBoxes, ops::DrawBoundingBoxesV2, ops::ExtractGlimpseV2,
                         ops::SampleDistortedBoundingBoxV2, ops::StatelessSampleDistortedBoundingBox>;
}  // namespace detail
}  // namespace runnel
