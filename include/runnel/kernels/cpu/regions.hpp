#pragma once

#include <runnel/kernels/cpu/random.hpp>
#include <runnel/ops/regions.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <concepts>
#include <limits>
#include <optional>
#include <span>
#include <vector>

namespace runnel {
namespace detail {

/// Rounds towards zero. What is NaN or far outside any image stays far outside.
inline Index pixel_position(double position) {
  constexpr double far = 0x1p40;
  return static_cast<Index>(is_nan(position) ? -far : std::clamp(position, -far, far));
}

struct PixelBox {
  Index top;
  Index left;
  Index bottom;
  Index right;

  static PixelBox scaled(const float* box, Index height, Index width) {
    const auto at = [](float share, Index size) { return pixel_position(share * static_cast<float>(size)); };
    return {at(box[0], height), at(box[1], width), at(box[2], height), at(box[3], width)};
  }
  bool is_inverted() const { return top > bottom || left > right; }
  float area() const { return static_cast<float>((bottom - top) * (right - left)); }
  PixelBox within(const PixelBox& other) const {
    return {std::max(top, other.top), std::max(left, other.left), std::min(bottom, other.bottom),
            std::min(right, other.right)};
  }
};

/// Draws the edges of a box that lie inside an image of the shape [height, width, channels].
inline void draw_box(float* image, const Shape& shape, const float* corners, const float* colour) {
  const PixelBox box = PixelBox::scaled(corners, shape[0] - 1, shape[1] - 1);
  if (box.is_inverted()) return;
  for (const PixelBox& edge :
       {PixelBox{box.top, box.left, box.top, box.right}, PixelBox{box.bottom, box.left, box.bottom, box.right},
        PixelBox{box.top, box.left, box.bottom, box.left}, PixelBox{box.top, box.right, box.bottom, box.right}}) {
    const PixelBox seen = edge.within({0, 0, shape[0] - 1, shape[1] - 1});
    for (Index y = seen.top; y <= seen.bottom && !seen.is_inverted(); ++y) {
      for (Index x = seen.left; x <= seen.right; ++x)
        std::copy_n(colour, shape[2], image + (y * shape[1] + x) * shape[2]);
    }
  }
}

/// The colour of the box of this number, if the node gives none. On a grey image, all are white.
inline const float* default_box_colour(Index box, Index channels) {
  static constexpr std::array<std::array<float, 4>, 10> colours = {{{1, 1, 0, 1},
                                                                    {0, 0, 1, 1},
                                                                    {1, 0, 0, 1},
                                                                    {0, 1, 0, 1},
                                                                    {0.5, 0, 0.5, 1},
                                                                    {0.5, 0.5, 0, 1},
                                                                    {0.5, 0, 0, 1},
                                                                    {0, 0, 0.5, 1},
                                                                    {0, 1, 1, 1},
                                                                    {1, 0, 1, 1}}};
  return colours[channels == 1 ? 0 : box % colours.size()].data();
}

/// Fills with numbers between the least and the greatest of the image.
inline void fill_with_uniform_noise(std::span<const float> image, std::span<float> glimpse, RandomBits& bits,
                                    StopCheck& stop) {
  const auto [least, greatest] = std::ranges::minmax(image);
  const float range = greatest - least;
  stop.for_each(std::ssize(glimpse),
                [&, start = least](Index i) { glimpse[i] = start + bits.uniform<float>() * range; });
}

/// Fills each channel with numbers that have its mean and deviation in the image, and stay within its bounds.
inline void fill_with_gaussian_noise(std::span<const float> image, std::span<float> glimpse, Index channels,
                                     RandomBits& bits, StopCheck& stop) {
  const double pixels = static_cast<double>(image.size()) / static_cast<double>(channels);
  for (Index channel = 0; channel < channels; ++channel) {
    double sum = 0;
    double squares = 0;
    double least = image[channel];
    double greatest = least;
    for (Index i = channel; i < std::ssize(image); i += channels) {
      const double value = image[i];
      sum += value;
      squares += value * value;
      least = std::min(least, value);
      greatest = std::max(greatest, value);
    }
    const double mean = sum / pixels;
    const double deviation = std::sqrt(std::max(squares / pixels - mean * mean, 0.0));
    for (Index i = channel; i < std::ssize(glimpse); i += channels, stop.after())
      glimpse[i] = static_cast<float>(std::clamp(mean + deviation * normal_pair<float>(bits)[0], least, greatest));
  }
}

/// Finds crops as TensorFlow does, down to the order of its draws and its rounding, so that a seed gives the same crop.
class CropSampler {
 public:
  CropSampler(Index height, Index width, const std::vector<float>& areas, RandomOrigin origin)
      : height_(height),
        width_(width),
        least_area_(share_of_image(areas[0])),
        most_area_(share_of_image(areas[1])),
        bits_(origin) {}

  /// Nothing if no crop has the ratio of width to height that it draws.
  std::optional<PixelBox> attempt(const std::vector<float>& ratios) {
    const float ratio = bits_.uniform<float>() * (ratios[1] - ratios[0]) + ratios[0];
    if (height_ == 0 || width_ == 0 || least_area_ > most_area_) return std::nullopt;
    const auto width_for = [&](Index height) { return nearest(static_cast<float>(height) * ratio); };
    const auto area_for = [&](Index height) {
      return static_cast<float>(static_cast<double>(height) * static_cast<double>(width_for(height)));
    };
    Index tallest = nearest(std::sqrt(most_area_ / ratio));
    if (width_for(tallest) > width_) {
      tallest = pixel_position((static_cast<double>(width_) + 0.5 - 1e-7F) / ratio);
      if (width_for(tallest) > width_) --tallest;
    }
    tallest = std::min(tallest, height_);
    Index height = std::min(nearest(std::sqrt(least_area_ / ratio)), tallest);
    if (height < tallest && height >= 0) height += below(tallest - height + 1);
    // Rounding may have put the area just outside its range.
    if (area_for(height) < least_area_) ++height;
    if (area_for(height) > most_area_) --height;
    const Index width = width_for(height);
    if (area_for(height) < least_area_ || area_for(height) > most_area_) return std::nullopt;
    if (height <= 0 || height > height_ || width <= 0 || width > width_) return std::nullopt;
    const Index top = height < height_ ? below(height_ - height) : 0;
    const Index left = width < width_ ? below(width_ - width) : 0;
    return PixelBox{top, left, top + height, left + width};
  }

 private:
  static Index nearest(float size) { return pixel_position(std::nearbyint(size)); }
  float share_of_image(float share) const { return share * static_cast<float>(width_) * static_cast<float>(height_); }

  /// It rejects the few words that would make small numbers likelier.
  Index below(Index end) {
    const auto count = static_cast<std::uint32_t>(end);
    const std::uint32_t least = std::has_single_bit(count) ? 0 : std::numeric_limits<std::uint32_t>::max() % count + 1;
    std::uint32_t word = bits_.next();
    while (word < least) word = bits_.next();
    return word % count;
  }

  Index height_;
  Index width_;
  float least_area_;
  float most_area_;
  RandomBits bits_;
};

inline bool covers_a_box(const PixelBox& crop, const std::vector<PixelBox>& boxes, float least_share) {
  return std::ranges::any_of(boxes, [&](const PixelBox& box) {
    const PixelBox common = crop.within(box);
    return box.area() >= 1 && (common.is_inverted() ? 0 : common.area() / box.area()) >= least_share;
  });
}

/// The kernel of the ops that sample a crop, but for the dtype of their sizes.
class CropChoice {
 public:
  CropChoice(const Binding& op, Seeding seeding)
      : source_(op, seeding, 3),
        ratios_(op.attribute<std::vector<float>>("aspect_ratio_range")),
        areas_(op.attribute<std::vector<float>>("area_range")),
        attempts_(op.attribute<Index>("max_attempts")),
        coordinates_(op.shape(1).size()) {}

  /// Also writes the crop as a box. If no attempt succeeds, it is the whole image.
  PixelBox operator()(const Call& call, Index height, Index width) const {
    require(std::min(height, width) >= 0 && std::max(height, width) < std::numeric_limits<std::int32_t>::max(),
            "an image cannot have {} by {} pixels", width, height);
    const PixelBox crop = choose(call, {0, 0, height, width});
    const auto share = [](Index position, Index size) {
      return static_cast<float>(position) / static_cast<float>(size);
    };
    std::ranges::copy(std::array{share(crop.top, height), share(crop.left, width), share(crop.bottom, height),
                                 share(crop.right, width)},
                      call.output<float>(2));
    return crop;
  }

 private:
  PixelBox choose(const Call& call, const PixelBox& image) const {
    const float least_share = *call.input<float>(2);
    require(least_share >= 0, "min_object_covered cannot be {}", least_share);
    const std::span coordinates(call.input<float>(1), coordinates_);
    for (const float share : coordinates)
      require(share >= 0 && share <= 1, "a box cannot have the coordinate {}", share);
    std::vector<PixelBox> boxes;
    for (Index at = 0; at < coordinates_; at += 4)
      boxes.push_back(PixelBox::scaled(&coordinates[at], image.bottom, image.right));
    if (boxes.empty()) boxes.push_back(image);
    CropSampler sampler(image.bottom, image.right, areas_, source_.take(call, attempts_));
    StopCheck stop = call.stop_check();
    for (Index attempt = 0; attempt < attempts_; ++attempt, stop.after(std::ssize(boxes))) {
      const std::optional<PixelBox> crop = sampler.attempt(ratios_);
      if (crop && covers_a_box(*crop, boxes, least_share)) return *crop;
    }
    return image;
  }

  RandomSource source_;
  std::vector<float> ratios_;
  std::vector<float> areas_;
  Index attempts_;
  Index coordinates_;
};

}  // namespace detail

template <std::derived_from<ops::DrawBoundingBoxes> Op>
struct Kernel<Op, Cpu> {
  static Launch bind(Binding& op) {
    return op.dispatch<Op::types>([&]<std::same_as<float>>() {
      return [count = op.shape(0)[0], shape = Shape(detail::erase_dim(op.shape(0).dims(), 0)), boxes = op.shape(1)[1],
              colours = op.input_count() > 2 ? op.shape(2) : Shape{0, 0}](const Call& call) {
        std::copy_n(call.input<float>(0), count * shape.size(), call.output<float>());
        StopCheck stop = call.stop_check();
        for (Index i = 0; i < count * boxes; ++i, stop.after(shape[0] + shape[1])) {
          const float* colour = colours.size() > 0 ? call.input<float>(2) + i % boxes % colours[0] * colours[1]
                                                   : detail::default_box_colour(i % boxes, shape[2]);
          detail::draw_box(call.output<float>() + i / boxes * shape.size(), shape, call.input<float>(1) + 4 * i,
                           colour);
        }
      };
    });
  }
};

template <>
struct Kernel<ops::ExtractGlimpseV2, Cpu> {
  static Launch bind(Binding& op) {
    require(op.shape(0).size() > 0, "images of shape {} have no pixels", op.shape(0));
    return [from = op.shape(0), to = op.output_shape(), noise = ops::ExtractGlimpseV2::noise_of(op),
            is_centered = op.attribute<bool>("centered"),
            is_normalized = op.attribute<bool>("normalized")](const Call& call) {
      const auto start = [&](float offset, int axis) {
        const auto size = static_cast<float>(from[axis]);
        if (!is_normalized) return detail::pixel_position(is_centered ? offset + size / 2 : offset);
        return detail::pixel_position(is_centered ? offset * size / 2 + size / 2 - static_cast<float>(to[axis]) / 2
                                                  : offset * size);
      };
      detail::RandomBits bits({});
      StopCheck stop = call.stop_check();
      for (Index i = 0; i < from[0]; ++i, stop.after(from.size(1, 4) + to.size(1, 4))) {
        const std::span image(call.input<float>(0) + i * from.size(1, 4), from.size(1, 4));
        const std::span glimpse(call.output<float>() + i * to.size(1, 4), to.size(1, 4));
        const Index top = start(call.input<float>(2)[2 * i], 1);
        const Index left = start(call.input<float>(2)[2 * i + 1], 2);
        const detail::PixelBox seen =
            detail::PixelBox{top, left, top + to[1], left + to[2]}.within({0, 0, from[1], from[2]});
        if (seen.bottom - seen.top != to[1] || seen.right - seen.left != to[2]) {
          if (noise == "zero") std::ranges::fill(glimpse, 0.0F);
          if (noise == "uniform") detail::fill_with_uniform_noise(image, glimpse, bits, stop);
          if (noise == "gaussian") detail::fill_with_gaussian_noise(image, glimpse, from[3], bits, stop);
        }
        for (Index y = seen.top; y < seen.bottom && seen.left < seen.right; ++y) {
          std::copy_n(&image[(y * from[2] + seen.left) * from[3]], (seen.right - seen.left) * from[3],
                      &glimpse[((y - top) * to[2] + seen.left - left) * from[3]]);
        }
      }
    };
  }
};

template <class Op>
  requires std::derived_from<Op, detail::SamplesCrop<Op::crop_seeding>>
struct Kernel<Op, Cpu> {
  static Launch bind(Binding& op) {
    return op.dispatch<Op::types>([&]<class T>() {
      return [choose = detail::CropChoice(op, Op::crop_seeding)](const Call& call) {
        const detail::PixelBox crop = choose(call, call.input<T>(0)[0], call.input<T>(0)[1]);
        const auto write = [&](int output, std::array<Index, 3> values) {
          std::ranges::transform(values, call.output<T>(output), [](Index value) { return static_cast<T>(value); });
        };
        write(0, {crop.top, crop.left, 0});
        write(1, {crop.bottom - crop.top, crop.right - crop.left, -1});
      };
    });
  }
};

}  // namespace runnel
