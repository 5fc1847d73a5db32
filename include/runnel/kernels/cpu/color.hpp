#pragma once

// The kernels that change the colours of images.

#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/augment.hpp>

#include <algorithm>
#include <array>
#include <cmath>

namespace runnel {
namespace detail {

/// A colour as its largest channel, the distance from there to the smallest, and a hue in sixths of a turn.
template <class T>
struct HueColor {
  T hue;
  T chroma;
  T value;

  static HueColor of(const T* rgb) {
    const auto [least, most] = std::minmax({rgb[0], rgb[1], rgb[2]});
    const T range = most - least;
    if (!(range > 0)) return {0, range, most};
    const int top = rgb[0] == most ? 0 : (rgb[1] == most ? 1 : 2);
    const T sixths = static_cast<T>(2 * top) + (rgb[(top + 1) % 3] - rgb[(top + 2) % 3]) / range;
    return {sixths < 0 ? sixths + 6 : sixths, range, most};
  }

  T saturation() const { return value > 0 ? chroma / value : 0; }

  /// To [0, 1], with no branch, which the hues of an image would mislead. For NaN it gives NaN.
  static T clamped(T x) {
    const std::array choices = {x, T{0}, T{1}};
    return choices[int{x < 0} + 2 * int{x > 1}];
  }

  void write(T* rgb) const {
    const auto channel = [&](T share) { return value - chroma * (1 - clamped(share)); };
    rgb[0] = channel(std::abs(hue - 3) - 1);
    rgb[1] = channel(2 - std::abs(hue - 2));
    rgb[2] = channel(2 - std::abs(hue - 4));
  }
};

/// Calls `convert(call, from, to)` for each pixel of three channels.
template <DTypeSet types, class Convert>
Launch bind_color_map(Binding& op, Convert convert) {
  return op.dispatch<types>([&]<class T>() {
    return [convert, size = op.shape(0).size()](const Call& call) {
      call.stop_check().for_each(size / 3,
                                 [&](Index i) { convert(call, call.input<T>(0) + 3 * i, call.output<T>() + 3 * i); });
    };
  });
}

}  // namespace detail

template <>
struct Kernel<ops::AdjustContrastv2, Cpu> {
  template <class Lazy = void>
  static Launch bind(Binding& op) {
    const Shape shape = op.shape(0);
    // The loops take several pixels at a time, since the channels of one are too few for a vector.
    const Index run_pixels = detail::ceil_div(Index{96}, shape.back());
    return op.dispatch<ops::AdjustContrastv2::types>([&]<class T>() {
      return [run_pixels, size = shape.size(), image_size = shape.size(shape.rank() - 3, shape.rank()),
              channels = shape.back(), totals = op.scratch<double>(run_pixels * shape.back()),
              means = op.scratch<T>(run_pixels * shape.back())](const Call& call) {
        const float factor = *call.input<float>(1);
        const Index run = run_pixels * channels;
        double* const sums = call[totals];
        T* const mean = call[means];
        StopCheck stop = call.stop_check();
        for (Index image = 0; image < size; image += image_size) {
          const auto each_element = [&](const auto& visit) {
            for (Index at = image; at < image + image_size; at += run, stop.after(run)) {
              for (Index i = 0, count = std::min(run, image + image_size - at); i < count; ++i) visit(at + i, i);
            }
          };
          const T* const x = call.input<T>(0);
          std::fill_n(sums, run, 0.0);
          each_element([=](Index at, Index i) { sums[i] += x[at]; });
          for (Index i = channels; i < run; ++i) sums[i % channels] += sums[i];
          const Index pixels = image_size / channels;
          for (Index i = 0; i < run; ++i) mean[i] = static_cast<T>(sums[i % channels] / static_cast<double>(pixels));
          each_element([=, y = call.output<T>()](Index at, Index i) { y[at] = (x[at] - mean[i]) * factor + mean[i]; });
        }
      };
    });
  }
};

template <>
struct Kernel<ops::RGBToHSV, Cpu> {
  template <class Lazy = void>
  static Launch bind(Binding& op) {
    return detail::bind_color_map<ops::RGBToHSV::types>(op, []<class T>(const Call&, const T* rgb, T* hsv) {
      const auto color = detail::HueColor<T>::of(rgb);
      hsv[0] = color.hue / 6;
      hsv[1] = color.saturation();
      hsv[2] = color.value;
    });
  }
};

template <>
struct Kernel<ops::HSVToRGB, Cpu> {
  template <class Lazy = void>
  static Launch bind(Binding& op) {
    return detail::bind_color_map<ops::HSVToRGB::types>(op, []<class T>(const Call&, const T* hsv, T* rgb) {
      detail::HueColor<T>{hsv[0] * 6, hsv[1] * hsv[2], hsv[2]}.write(rgb);
    });
  }
};

template <>
struct Kernel<ops::AdjustHue, Cpu> {
  template <class Lazy = void>
  static Launch bind(Binding& op) {
    return detail::bind_color_map<ops::AdjustHue::types>(op, [](const Call& call, const float* from, float* to) {
      auto color = detail::HueColor<float>::of(from);
      color.hue += 6 * *call.input<float>(1);
      color.hue -= 6 * std::floor(color.hue / 6);
      color.write(to);
    });
  }
};

template <>
struct Kernel<ops::AdjustSaturation, Cpu> {
  template <class Lazy = void>
  static Launch bind(Binding& op) {
    return detail::bind_color_map<ops::AdjustSaturation::types>(op, [](const Call& call, const float* from, float* to) {
      auto color = detail::HueColor<float>::of(from);
      color.chroma = std::clamp(color.saturation() * *call.input<float>(1), 0.0F, 1.0F) * color.value;
      color.write(to);
    });
  }
};

}  // namespace runnel
