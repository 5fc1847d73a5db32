#pragma once

#include <runnel/kernels/cpu/array_gradient.hpp>
#include <runnel/kernels/cpu/resample.hpp>
#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/resample_gradient.hpp>

#include <algorithm>
#include <array>
#include <concepts>
#include <cstdint>
#include <span>
#include <type_traits>
#include <vector>

namespace runnel {
namespace detail {

/// `weights_of` gives the weights of the forward op, as for `bind_separable_filter`.
template <DTypeSet types>
Launch bind_separable_filter_gradient(Binding& op,
                                      FunctionRef<AxisWeights(int axis, Index from, Index to)> weights_of) {
  const Shape images = op.output_shape();
  const Shape resized = op.shape(0);
  op.count_table(images[0], sizeof(GradientTarget));
  op.count_table(resized[1] + resized[2] + images[1] + images[2],
                 most_pixel_weights * (sizeof(PixelWeight) + sizeof(GradientTarget)));
  std::vector<std::vector<GradientTarget>> axes{identity_targets(images[0])};
  for (const int axis : {1, 2}) {
    std::vector<GradientTarget>& targets = axes.emplace_back();
    const AxisWeights weights = weights_of(axis - 1, images[axis], resized[axis]);
    for (Index pixel = 0; pixel < resized[axis]; ++pixel) {
      for (const auto [source, weight] : weights[pixel]) targets.push_back({pixel, source, weight});
    }
  }
  return op.dispatch<types>([&]<class T>() { return SeparableGradient<float, T>(op, axes); }, 1);
}

/// A pixel of a crop that lies inside its image.
struct CropPixel {
  Index box;
  Index row;
  Index column;
  const float* gradient;
  /// The offsets in the images of the pixels around it: top left, top right, bottom left and bottom right.
  std::array<Index, 4> corners;
  float down;
  float across;
};

/// The pixels of the crops whose gradient is input 0.
class CropPixels {
 public:
  /// The image indices are the input after the boxes.
  CropPixels(Binding& op, const Shape& images, int boxes_input)
      : images_(images),
        crops_(op.shape(0)),
        boxes_input_(boxes_input),
        nearest_(choice(op, "method", {"bilinear", "nearest"}) == "nearest"),
        sources_(op.scratch<CropSource>(crops_[0] > 0 ? add_dims(crops_[1], crops_[2]) : 0)) {}

  template <class Visit>
  void for_each(const Call& call, const Visit& visit) const {
    StopCheck stop = call.stop_check();
    for (Index box = 0; box < crops_[0]; ++box, stop.after(crops_[1] + crops_[2])) {
      const std::span rows(call[sources_], crops_[1]);
      const std::span columns(call[sources_] + crops_[1], crops_[2]);
      const float* sides = call.input<float>(boxes_input_) + 4 * box;
      locate_crop(sides[0], sides[2], images_[1], nearest_, rows);
      locate_crop(sides[1], sides[3], images_[2], nearest_, columns);
      const Index image = call.input<std::int32_t>(boxes_input_ + 1)[box];
      if (image < 0 || image >= images_[0])
        fail(Code::out_of_range, "box {} is in image {}, of {}", box, image, images_[0]);
      if (images_[3] == 0) continue;
      const auto at = [&](Index y, Index x) { return ((image * images_[1] + y) * images_[2] + x) * images_[3]; };
      for (Index row = 0; row < crops_[1]; ++row, stop.after(crops_[2] * crops_[3])) {
        for (Index column = 0; column < crops_[2]; ++column) {
          const CropSource y = rows[row];
          const CropSource x = columns[column];
          if (!y.is_inside || !x.is_inside) continue;
          const float* gradient = call.input<float>(0) + ((box * crops_[1] + row) * crops_[2] + column) * crops_[3];
          const std::array corners{at(y.low, x.low), at(y.low, x.high), at(y.high, x.low), at(y.high, x.high)};
          visit(CropPixel{box, row, column, gradient, corners, y.weight, x.weight});
        }
      }
    }
  }

 private:
  Shape images_;
  Shape crops_;
  int boxes_input_;
  bool nearest_;
  Scratch<CropSource> sources_;
};

template <class T>
void spread_crop_pixel(const CropPixel& pixel, Index channels, T* images) {
  const std::array weights{(1 - pixel.down) * (1 - pixel.across), (1 - pixel.down) * pixel.across,
                           pixel.down * (1 - pixel.across), pixel.down * pixel.across};
  for (std::size_t corner = 0; corner < weights.size(); ++corner) {
    if (weights[corner] == 0) continue;
    T* const sums = images + pixel.corners[corner];
    for (Index c = 0; c < channels; ++c) sums[c] += static_cast<T>(weights[corner] * pixel.gradient[c]);
  }
}

/// Adds to the gradient of a pixel's box. The pixel moves with each side of the box by how near it is to that side.
inline void add_to_box_sides(const CropPixel& pixel, const float* images, const Shape& shape, const Shape& crops,
                             float* sides) {
  std::array<float, 2> slopes{};  // down and across
  for (Index c = 0; c < shape[3]; ++c) {
    const auto rise = [&](int from, int to) { return images[pixel.corners[to] + c] - images[pixel.corners[from] + c]; };
    slopes[0] += pixel.gradient[c] * ((1 - pixel.across) * rise(0, 2) + pixel.across * rise(1, 3));
    slopes[1] += pixel.gradient[c] * ((1 - pixel.down) * rise(0, 1) + pixel.down * rise(2, 3));
  }
  for (const int axis : {0, 1}) {
    const auto position = static_cast<float>(axis == 0 ? pixel.row : pixel.column);
    const auto length = static_cast<float>(shape[axis + 1] - 1);
    const Index steps = crops[axis + 1] - 1;
    const float along = steps > 0 ? position * (length / static_cast<float>(steps)) : 0.5F * length;
    sides[axis] += slopes[axis] * (length - along);
    sides[axis + 2] += slopes[axis] * along;
  }
}

}  // namespace detail

template <>
struct Kernel<ops::ResizeBicubicGrad, Cpu> {
  template <DTypeSet types = ops::ResizeBicubicGrad::types>
  static Launch bind(Binding& op) {
    return detail::bind_separable_filter_gradient<types>(op, [&](int /*axis*/, Index from, Index to) {
      return detail::bicubic_weights(from, to, detail::resize_ratio(op, from, to),
                                     op.attribute<bool>("half_pixel_centers"));
    });
  }
};

template <>
struct Kernel<ops::ScaleAndTranslateGrad, Cpu> {
  template <DTypeSet types = ops::ScaleAndTranslateGrad::types>
  static Launch bind(Binding& op) {
    return detail::bind_separable_filter_gradient<types>(op, [&](int axis, Index from, Index to) {
      return detail::filter_weights(from, to, op.value(2).values<float>()[axis], op.value(3).values<float>()[axis],
                                    detail::sampling_filter(op), op.attribute<bool>("antialias"));
    });
  }
};

template <>
struct Kernel<ops::CropAndResizeGradImage, Cpu> {
  template <class Lazy = void>
  static Launch bind(Binding& op) {
    const Shape images = op.output_shape();
    const detail::CropPixels pixels(op, images, 1);
    // Only the result can be of half precision, and no input, so `op.dispatch` cannot widen it.
    return dispatch<ops::CropAndResizeGradImage::types, Launch>(op.output_dtype(), [&]<class T>() {
      using Sum = std::conditional_t<detail::HalfPrecision<T>, float, T>;
      return [pixels, images, room = op.scratch<Sum>(std::same_as<Sum, T> ? 0 : images.size())](const Call& call) {
        Sum* const sums = std::same_as<Sum, T> ? call.output<Sum>() : call[room];
        call.stop_check().fill(sums, images.size(), Sum{});
        pixels.for_each(call,
                        [&](const detail::CropPixel& pixel) { detail::spread_crop_pixel(pixel, images[3], sums); });
        if constexpr (!std::same_as<Sum, T>) {
          call.stop_check().for_each(images.size(), [&](Index i) { call.output<T>()[i] = static_cast<T>(sums[i]); });
        }
      };
    });
  }
};

template <>
struct Kernel<ops::CropAndResizeGradBoxes, Cpu> {
  template <class Lazy = void>
  static Launch bind(Binding& op) {
    return [pixels = detail::CropPixels(op, op.shape(1), 2), input = detail::FloatImages(op, 1), crops = op.shape(0),
            shape = op.shape(1)](const Call& call) {
      const float* images = input.read(call);
      auto* const sides = call.output<float>();
      call.stop_check().fill(sides, 4 * crops[0], 0);
      pixels.for_each(call, [&](const detail::CropPixel& pixel) {
        detail::add_to_box_sides(pixel, images, shape, crops, sides + 4 * pixel.box);
      });
    };
  }
};

}  // namespace runnel
