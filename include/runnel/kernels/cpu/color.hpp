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
    return op.dispatch<ops::AdjustContrastv2::types>([&]<class T>() {
      return [size = shape.size(), image_size = shape.size(shape.rank() - 3, shape.rank()),
              channels = shape.back()](const Call& call) {
        const float factor = *call.input<float>(1);
        const Index pixels = image_size / channels;
        StopCheck stop = call.stop_check();
        for (Index image = 0; image < size; image += image_size) {
          for (Index first = image; first < image + channels; ++first, stop.after(pixels)) {
            const T* from = call.input<T>(0) + first;
            T* to = call.output<T>() + first;
            double sum = 0;
            for (Index i = 0; i < image_size; i += channels) sum += from[i];
            const auto mean = static_cast<T>(sum / static_cast<double>(pixels));
            for (Index i = 0; i < image_size; i += channels) to[i] = (from[i] - mean) * factor + mean;
          }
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
