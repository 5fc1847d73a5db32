#pragma once

// Coordinates are computed in float32 and in TensorFlow's order, since a rounding there picks another pixel.

#include <runnel/detail/ops/arithmetic.hpp>
#include <runnel/detail/ops/operand_tools.hpp>
#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/resample.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>
#include <numbers>
#include <vector>

namespace runnel {
namespace detail {

struct PixelWeight {
  Index source;
  float weight;
};
/// For each pixel along an axis of the output, those of the input that it is a weighted sum of.
using AxisWeights = std::vector<std::vector<PixelWeight>>;

/// An output has a few weights, and an input has a part in a few outputs: up to 11 of each, with Lanczos 5.
inline constexpr std::size_t most_pixel_weights = 11;

/// An input as float32.
class FloatImages {
 public:
  explicit FloatImages(Binding& op, int input = 0)
      : input_(input),
        dtype_(op.dtype(input)),
        size_(op.shape(input).size()),
        scratch_(op.scratch<float>(dtype_ == DType::float32 ? 0 : size_)) {}

  template <class Lazy = void>
  const float* read(const Call& call) const {
    return read_as_floats(dtype_, call.input(input_), size_, call[scratch_]);
  }

 private:
  int input_;
  DType dtype_;
  Index size_;
  Scratch<float> scratch_;
};

/// Does as many elements from `first` on as fill whole groups, whose sums stay in registers.
template <Index group>
void add_weighted_groups(const float* pixels, const std::vector<PixelWeight>& weights, Index width, Index& first,
                         float* sum) {
  for (; first + group <= width; first += group) {
    std::array<float, group> totals{};
    for (const auto [source, weight] : weights) {
      const float* part = pixels + source * width + first;
      _Pragma("GCC unroll 4") for (Index i = 0; i < group; ++i) totals[i] += part[i] * weight;
    }
    std::ranges::copy(totals, sum + first);
  }
}

inline void add_weighted_pixels(const float* pixels, const std::vector<PixelWeight>& weights, Index width, float* sum) {
  Index first = 0;
  add_weighted_groups<16>(pixels, weights, width, first, sum);
  add_weighted_groups<3>(pixels, weights, width, first, sum);
  add_weighted_groups<1>(pixels, weights, width, first, sum);
}

template <class Lazy = void>
Launch bind_separable_filter(Binding& op, FunctionRef<AxisWeights(int axis, Index from, Index to)> weights_of) {
  const Shape in = op.shape(0);
  const Shape out = op.output_shape();
  op.count_table(out[1] + out[2] + in[1] + in[2],
                 sizeof(AxisWeights::value_type) + most_pixel_weights * sizeof(PixelWeight));
  return [in, rows = weights_of(0, in[1], out[1]), columns = weights_of(1, in[2], out[2]), images = FloatImages(op),
          line = op.scratch<float>(in[2] * in[3])](const Call& call) {
    const float* image = images.read(call);
    auto* result = call.output<float>();
    StopCheck stop = call.stop_check();
    for (Index n = 0; n < in[0]; ++n, image += in.size(1, 4)) {
      for (const auto& row : rows) {
        stop.after((std::ssize(row) * in[2] + std::ssize(columns)) * in[3]);
        add_weighted_pixels(image, row, in[2] * in[3], call[line]);
        for (const auto& column : columns)
          add_weighted_pixels(call[line], column, in[3], std::exchange(result, result + in[3]));
      }
    }
  };
}

inline float resize_ratio(const Binding& op, Index from, Index to) {
  const Index skipped = op.attribute<bool>("align_corners") && to > 1 ? 1 : 0;
  return static_cast<float>(from - skipped) / static_cast<float>(to - skipped);
}

inline void normalise_weights(std::vector<PixelWeight>& weights) {
  float sum = 0;
  for (const PixelWeight& pixel : weights) sum += pixel.weight;
  const float factor = std::abs(sum) >= 1000 * std::numeric_limits<float>::min() ? 1 / sum : 0;
  for (PixelWeight& pixel : weights) pixel.weight *= factor;
}

/// Keys' cubic convolution, for distances up to 2.
inline float keys_cubic(double x, double a) {
  return static_cast<float>(x <= 1 ? ((a + 2) * x - (a + 3)) * x * x + 1 : ((a * x - 5 * a) * x + 8 * a) * x - 4 * a);
}

inline AxisWeights bicubic_weights(Index from, Index to, float ratio, bool half_pixels) {
  constexpr float steps = 1024;  // TensorFlow looks the weights up in a table of this size
  const float centre = half_pixels ? 0.5F : 0.0F;
  AxisWeights weights(to);
  for (Index i = 0; i < to; ++i) {
    const float at = (static_cast<float>(i) + centre) * ratio - centre;
    const float fraction = std::nearbyint((at - std::floor(at)) * steps) / steps;
    for (int tap = -1; tap <= 2; ++tap) {
      const Index wanted = static_cast<Index>(std::floor(at)) + tap;
      const Index source = std::clamp<Index>(wanted, 0, from - 1);
      const float weight = keys_cubic(std::abs(static_cast<float>(tap) - fraction), half_pixels ? -0.5 : -0.75);
      weights[i].push_back({source, half_pixels && source != wanted ? 0 : weight});
    }
    if (half_pixels) normalise_weights(weights[i]);
  }
  return weights;
}

inline AxisWeights area_weights(Index from, Index to, float ratio) {
  AxisWeights weights(to);
  for (Index i = 0; i < to; ++i) {
    const float start = static_cast<float>(i) * ratio;
    const float end = static_cast<float>(i + 1) * ratio;
    for (auto source = static_cast<Index>(start); static_cast<float>(source) < end; ++source) {
      const auto left = static_cast<float>(source);
      const float covered = left < start && left + 1 > end ? ratio : std::min(left + 1, end) - std::max(left, start);
      weights[i].push_back({std::min(source, from - 1), covered / ratio});
    }
    if (ratio == 0) weights[i].push_back({0, 1});  // one pixel, with aligned corners
  }
  return weights;
}

struct SamplingFilter {
  float radius;
  float (*weight)(float distance);
};

template <int radius>
float lanczos_weight(float x) {
  constexpr float pi = std::numbers::pi_v<float>;
  if (x > radius) return 0;
  return x <= 1e-3F ? 1 : radius * std::sin(pi * x) * std::sin(pi * x / radius) / (pi * pi * x * x);
}

inline float mitchell_weight(float x) {
  if (x >= 2) return 0;
  return x >= 1 ? ((-7.0F / 18 * x + 2) * x - 10.0F / 3) * x + 16.0F / 9 : (7.0F / 6 * x - 2) * x * x + 8.0F / 9;
}

inline SamplingFilter sampling_filter(const Binding& op) {
  const std::string name =
      choice(op, "kernel_type",
             {"lanczos1", "lanczos3", "lanczos5", "gaussian", "box", "triangle", "keyscubic", "mitchellcubic"});
  if (name == "lanczos1") return {1, lanczos_weight<1>};
  if (name == "lanczos3") return {3, lanczos_weight<3>};
  if (name == "lanczos5") return {5, lanczos_weight<5>};
  if (name == "gaussian") return {1.5F, [](float x) { return x < 1.5F ? std::exp(-2 * x * x) : 0; }};
  if (name == "box") return {1, [](float x) { return x < 0.5F ? 1 : (x == 0.5F ? 0.5F : 0); }};
  if (name == "triangle") return {1, [](float x) { return std::max(1 - x, 0.0F); }};
  if (name == "keyscubic") return {2, [](float x) { return x < 2 ? keys_cubic(x, -0.5) : 0; }};
  return {2, mitchell_weight};
}

inline AxisWeights filter_weights(Index from, Index to, float scale, float translation, SamplingFilter filter,
                                  bool antialias) {
  const float ratio = 1 / scale;
  require(scale > 0 && detail::is_finite(ratio) && detail::is_finite(translation),
          "cannot scale by {} and translate by {}", scale, translation);
  const float stretch = antialias ? std::max(ratio, 1.0F) : 1;
  const auto inside = [&](float source) {
    return static_cast<Index>(std::clamp<double>(source, 0, static_cast<double>(from - 1)));
  };
  AxisWeights weights(to);
  for (Index i = 0; i < to; ++i) {
    const float at = (static_cast<float>(i) + 0.5F) * ratio - ratio * translation;
    if (detail::is_nan(at) || at < 0 || at > static_cast<float>(from)) continue;
    const Index last = inside(std::floor(at + filter.radius * stretch - 0.5F));
    for (Index source = inside(std::ceil(at - filter.radius * stretch - 0.5F)); source <= last; ++source) {
      weights[i].push_back({source, filter.weight(std::abs((static_cast<float>(source) + 0.5F - at) * (1 / stretch)))});
    }
    normalise_weights(weights[i]);
  }
  return weights;
}

/// Where a pixel of a crop falls along one axis of its image.
struct CropSource {
  bool is_inside;
  Index low;
  Index high;
  float weight;  // of `high`
};

inline void locate_crop(float start, float end, Index from, bool nearest, std::span<CropSource> sources) {
  require(detail::is_finite(start) && detail::is_finite(end), "a box cannot reach from {} to {}", start, end);
  const auto last = static_cast<float>(from - 1);
  const float step = sources.size() > 1 ? (end - start) * last / static_cast<float>(sources.size() - 1) : 0;
  const float origin = sources.size() > 1 ? start * last : 0.5F * (start + end) * last;
  const auto pixel = [&](float at) { return std::min(static_cast<Index>(at), from - 1); };
  for (std::size_t i = 0; i < sources.size(); ++i) {
    const float exact = origin + static_cast<float>(i) * step;
    const float at = nearest ? std::round(exact) : exact;
    sources[i] = exact >= 0 && exact <= last ? CropSource{true, pixel(at), pixel(std::ceil(at)), at - std::floor(at)}
                                             : CropSource{};
  }
}

inline void interpolate_crop_pixel(const float* image, const Shape& shape, CropSource y, CropSource x, bool nearest,
                                   float* result) {
  const auto pixel = [&](Index row, Index column) { return image + (row * shape[2] + column) * shape[3]; };
  const float* top_left = pixel(y.low, x.low);
  const float* top_right = pixel(y.low, x.high);
  const float* bottom_left = pixel(y.high, x.low);
  const float* bottom_right = pixel(y.high, x.high);
  if (nearest) {
    std::copy_n(top_left, shape[3], result);
    return;
  }
  for (Index c = 0; c < shape[3]; ++c) {
    const float top = top_left[c] + (top_right[c] - top_left[c]) * x.weight;
    const float bottom = bottom_left[c] + (bottom_right[c] - bottom_left[c]) * x.weight;
    result[c] = top + (bottom - top) * y.weight;
  }
}

}  // namespace detail

template <>
struct Kernel<ops::ResizeBicubic, Cpu> {
  template <class Lazy = void>
  static Launch bind(Binding& op) {
    return detail::bind_separable_filter(op, [&](int /*axis*/, Index from, Index to) {
      return detail::bicubic_weights(from, to, detail::resize_ratio(op, from, to),
                                     op.attribute<bool>("half_pixel_centers"));
    });
  }
};

template <>
struct Kernel<ops::ResizeArea, Cpu> {
  template <class Lazy = void>
  static Launch bind(Binding& op) {
    return detail::bind_separable_filter(op, [&](int /*axis*/, Index from, Index to) {
      return detail::area_weights(from, to, detail::resize_ratio(op, from, to));
    });
  }
};

template <>
struct Kernel<ops::ScaleAndTranslate, Cpu> {
  template <class Lazy = void>
  static Launch bind(Binding& op) {
    return detail::bind_separable_filter(op, [&](int axis, Index from, Index to) {
      return detail::filter_weights(from, to, op.value(2).values<float>()[axis], op.value(3).values<float>()[axis],
                                    detail::sampling_filter(op), op.attribute<bool>("antialias"));
    });
  }
};

template <>
struct Kernel<ops::CropAndResize, Cpu> {
  template <class Lazy = void>
  static Launch bind(Binding& op) {
    const Shape out = op.output_shape();
    return [in = op.shape(0), out, images = detail::FloatImages(op),
            sources = op.scratch<detail::CropSource>(out[1] + out[2]),
            nearest = detail::choice(op, "method", {"bilinear", "nearest"}) == "nearest",
            outside = op.attribute<float>("extrapolation_value")](const Call& call) {
      const float* pixels = images.read(call);
      const std::span rows(call[sources], out[1]);
      const std::span columns(call[sources] + out[1], out[2]);
      auto* result = call.output<float>();
      StopCheck stop = call.stop_check();
      for (Index crop = 0; crop < out[0]; ++crop) {
        const float* box = call.input<float>(1) + 4 * crop;
        detail::locate_crop(box[0], box[2], in[1], nearest, rows);
        detail::locate_crop(box[1], box[3], in[2], nearest, columns);
        const Index image = call.input<std::int32_t>(2)[crop];
        if (image < 0 || image >= in[0]) fail(Code::out_of_range, "box {} is in image {}, of {}", crop, image, in[0]);
        for (const detail::CropSource& y : rows) {
          stop.after(out[2] * in[3]);
          for (const detail::CropSource& x : columns) {
            if (y.is_inside && x.is_inside) {
              detail::interpolate_crop_pixel(pixels + image * in.size(1, 4), in, y, x, nearest, result);
            } else {
              std::fill_n(result, in[3], outside);
            }
            result += in[3];
          }
        }
      }
    };
  }
};

template <>
struct Kernel<ops::ExtractImagePatches, Cpu> {
  static Launch bind(Binding& op) {
    return [window = ops::ExtractImagePatches::window(op, op.shape(0)),
            bytes = op.shape(0)[3] * size_of(op.dtype(0))](const Call& call) {
      const detail::WindowAxis& y = window.y;
      const detail::WindowAxis& x = window.x;
      auto* result = call.output<std::byte>();
      StopCheck stop = call.stop_check();
      for (Index patch = 0; patch < window.batch * y.output * x.output; ++patch) {
        const Index image = patch / x.output / y.output;
        const Index top = y.origin(patch / x.output % y.output);
        const Index left = x.origin(patch % x.output);
        for (Index row = top; row < top + y.filter * y.dilation;
             row += y.dilation, stop.after(x.filter * window.channels)) {
          for (Index column = left; column < left + x.filter * x.dilation; column += x.dilation, result += bytes) {
            if (row >= 0 && row < y.input && column >= 0 && column < x.input) {
              std::memcpy(result, call.input<std::byte>(0) + ((image * y.input + row) * x.input + column) * bytes,
                          bytes);
            } else {
              std::memset(result, 0, bytes);
            }
          }
        }
      }
    };
  }
};

}  // namespace runnel
