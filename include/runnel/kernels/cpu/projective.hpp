#pragma once

// Coordinates stay float32 until they are known to be inside the image, since a transform can make them anything.

#include <runnel/detail/ops/arithmetic.hpp>
#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/augment.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <limits>
#include <string>

namespace runnel {
namespace detail {

enum class WarpFill : std::uint8_t { constant, nearest, reflect, wrap };

inline WarpFill warp_fill_of(const NodeView& op) {
  const std::string mode = choice(op, "fill_mode", {"CONSTANT", "NEAREST", "REFLECT", "WRAP"});
  if (mode == "CONSTANT") return WarpFill::constant;
  if (mode == "NEAREST") return WarpFill::nearest;
  return mode == "REFLECT" ? WarpFill::reflect : WarpFill::wrap;
}

/// The coordinate to read in place of one that may lie outside the image.
inline float warp_inside(WarpFill fill, float x, Index pixels) {
  const auto size = static_cast<float>(pixels);
  if (fill == WarpFill::constant || (x >= 0 && x <= size - 1)) return x;
  if (pixels <= 1) return 0;
  if (fill == WarpFill::reflect) {
    const float rest = x - 2 * size * std::trunc(x / (2 * size));
    if (x < 0) {
      x = rest < -size ? rest + 2 * size : -rest - 1;
    } else {
      x = rest >= size ? 2 * size - rest - 1 : rest;
    }
  } else if (fill == WarpFill::wrap) {
    // TensorFlow counts the periods as one pixel shorter than they are.
    x -= size * (std::trunc(x / (size - 1)) - (x < 0 ? 1.0F : 0.0F));
  }
  return std::clamp(x, 0.0F, size - 1);
}

/// Converts an interpolated value to the dtype of the image. For integers it rounds toward zero and saturates, and NaN
/// becomes 0.
template <class T>
T warped_value(float value) {
  if constexpr (std::integral<T>) {
    if (detail::is_nan(value)) return 0;
    if (value <= static_cast<float>(std::numeric_limits<T>::min())) return std::numeric_limits<T>::min();
    if (value >= static_cast<float>(std::numeric_limits<T>::max())) return std::numeric_limits<T>::max();
  }
  return static_cast<T>(value);
}

template <class T>
struct WarpedImage {
  const T* pixels;
  Index height;
  Index width;
  Index channels;
  T fill;

  /// The pixel at these coordinates, or null if they are outside the image.
  const T* at(double y, double x) const {
    const bool inside = y >= 0 && y < static_cast<double>(height) && x >= 0 && x < static_cast<double>(width);
    return inside ? pixels + (static_cast<Index>(y) * width + static_cast<Index>(x)) * channels : nullptr;
  }

  void read_nearest(float y, float x, T* output) const {
    const T* pixel = at(std::round(y), std::round(x));
    for (Index c = 0; c < channels; ++c) output[c] = pixel != nullptr ? pixel[c] : fill;
  }

  void read_bilinear(float y, float x, T* output) const {
    const float top = std::floor(y);
    const float left = std::floor(x);
    const std::array corners = {at(top, left), at(top, left + 1), at(top + 1, left), at(top + 1, left + 1)};
    for (Index c = 0; c < channels; ++c) {
      const auto value = [&](int i) { return static_cast<float>(corners[i] != nullptr ? corners[i][c] : fill); };
      const auto across = [&](int i) { return (left + 1 - x) * value(i) + (x - left) * value(i + 1); };
      output[c] = warped_value<T>((top + 1 - y) * across(0) + (y - top) * across(2));
    }
  }
};

struct ProjectiveWarp {
  WarpFill fill;
  bool is_bilinear;
  Index width;

  template <class T>
  void row(const WarpedImage<T>& image, const float* matrix, float y, T* output) const {
    for (Index column = 0; column < width; ++column, output += image.channels) {
      const auto x = static_cast<float>(column);
      const float depth = matrix[6] * x + matrix[7] * y + 1;
      if (depth == 0) {
        std::fill_n(output, image.channels, image.fill);
        continue;
      }
      const float from_x = warp_inside(fill, (matrix[0] * x + matrix[1] * y + matrix[2]) / depth, image.width);
      const float from_y = warp_inside(fill, (matrix[3] * x + matrix[4] * y + matrix[5]) / depth, image.height);
      if (is_bilinear) {
        image.read_bilinear(from_y, from_x, output);
      } else {
        image.read_nearest(from_y, from_x, output);
      }
    }
  }
};

}  // namespace detail

template <>
struct Kernel<ops::ImageProjectiveTransformV2, Cpu> {
  template <class Lazy = void>
  static Launch bind(Binding& op) {
    const detail::ProjectiveWarp warp{detail::warp_fill_of(op),
                                      detail::choice(op, "interpolation", {"NEAREST", "BILINEAR"}) == "BILINEAR",
                                      op.output_shape()[2]};
    return dispatch<ops::ImageProjectiveTransformV2::types, Launch>(op.dtype(0), [&]<class T>() {
      return [warp, in = op.shape(0), height = op.output_shape()[1], matrix_step = op.shape(1)[0] == 1 ? 0 : 8,
              has_fill = op.input_count() == 4](const Call& call) {
        const T fill = detail::warped_value<T>(has_fill ? *call.input<float>(3) : 0);
        StopCheck stop = call.stop_check();
        for (Index n = 0; n < in[0]; ++n) {
          const detail::WarpedImage<T> image{call.input<T>(0) + n * in.size(1, 4), in[1], in[2], in[3], fill};
          for (Index y = 0; y < height; ++y, stop.after(warp.width * in[3])) {
            warp.row(image, call.input<float>(1) + n * matrix_step, static_cast<float>(y),
                     call.output<T>() + (n * height + y) * warp.width * in[3]);
          }
        }
      };
    });
  }
};

template <>
struct Kernel<ops::ImageProjectiveTransformV3, Cpu> : Kernel<ops::ImageProjectiveTransformV2, Cpu> {};

}  // namespace runnel
