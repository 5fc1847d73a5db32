#pragma once

// Coordinates are computed in float32 and in TensorFlow's order, since a rounding there picks another pixel.

#include <runnel/detail/core/strided_copy.hpp>
#include <runnel/detail/kernels/color_channels.hpp>
#include <runnel/detail/kernels/widest.hpp>
#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/resize.hpp>

#include <algorithm>
#include <cmath>
#include <concepts>
#include <span>
#include <vector>

namespace runnel {
namespace detail {

/// Where the pixels of the output fall along one axis of the input.
class ResizeAxis {
 public:
  struct Neighbours {
    Index low;
    Index high;
    float weight;  // of `high`
  };

  ResizeAxis(const Binding& op, int axis) : ResizeAxis(op, op.shape(0)[axis], op.output_shape()[axis]) {}
  ResizeAxis(const NodeView& op, Index input, Index output)
      : input_(input),
        output_(output),
        corners_(op.attribute<bool>("align_corners")),
        centre_(op.attribute<bool>("half_pixel_centers") ? 0.5F : 0.0F) {
    const Index skipped = corners_ && output_ > 1 ? 1 : 0;
    scale_ = static_cast<float>(input_ - skipped) / static_cast<float>(output_ - skipped);
  }

  Dims nearest() const {
    Dims sources(output_);
    for (Index i = 0; i < output_; ++i) sources[i] = inside(corners_ ? std::round(source(i)) : std::floor(source(i)));
    return sources;
  }

  std::vector<Neighbours> neighbours() const {
    std::vector<Neighbours> sources(output_);
    for (Index i = 0; i < output_; ++i) {
      const float at = source(i) - centre_;
      sources[i] = {inside(std::floor(at)), inside(std::ceil(at)), at - std::floor(at)};
    }
    return sources;
  }

 private:
  float source(Index i) const { return (static_cast<float>(i) + centre_) * scale_; }
  Index inside(float position) const { return std::clamp<Index>(static_cast<Index>(position), 0, input_ - 1); }

  Index input_;
  Index output_;
  bool corners_;
  float centre_;
  float scale_ = 1;
};

template <class T, class Channels>
void interpolate_line(const T* top, const T* bottom, float down, std::span<const ResizeAxis::Neighbours> columns,
                      Channels channels, float* __restrict result) {
  const auto between = [](auto a, auto b, float weight) {
    return static_cast<float>(a) + (static_cast<float>(b) - static_cast<float>(a)) * weight;
  };
  for (const auto& [low, high, across] : columns) {
    for (Index c = 0, left = low * channels, right = high * channels; c < channels; ++c) {
      *result++ = between(between(top[left + c], top[right + c], across),
                          between(bottom[left + c], bottom[right + c], across), down);
    }
  }
}

/// `interpolate` makes a line of the result, as `interpolate_line` does.
template <class T, class Result, class Interpolate>
Launch bind_bilinear(Binding& op, Interpolate interpolate) {
  const Shape in = op.shape(0);
  if (in == op.output_shape()) {  // interpolating would spread infinities as NaN
    return [size = in.size()](const Call& call) {
      std::transform(call.input<T>(0), call.input<T>(0) + size, call.output<Result>(),
                     [](T x) { return static_cast<Result>(x); });
    };
  }
  op.count_table(op.output_shape()[1] + op.output_shape()[2], 3 * sizeof(Index));
  return [=, instructions = op.instruction_set(), rows = ResizeAxis(op, 1).neighbours(),
          columns = ResizeAxis(op, 2).neighbours()](const Call& call) {
    const Index line = in[2] * in[3];
    const Index width = std::ssize(columns) * in[3];
    const Cost cost{2 * Cost::of_moving_an_element * static_cast<double>(width)};
    call.parallel_for(in[0] * std::ssize(rows), cost, [&](Index first, Index last) {
      // The commonest types are float32 and those of quantised layers, which are the ones that a result keeps.
      run_widest_if<std::same_as<T, Result>>(instructions, [&] {
        for (Index i = first; i < last; ++i) {
          const T* const image = call.input<T>(0) + i / std::ssize(rows) * in[1] * line;
          const ResizeAxis::Neighbours row = rows[i % std::ssize(rows)];
          with_channels(in[3], [&](auto channels) {
            interpolate(image + row.low * line, image + row.high * line, row.weight, std::span(columns), channels,
                        call.output<Result>() + i * width);
          });
        }
      });
    });
  };
}

}  // namespace detail

template <>
struct Kernel<ops::ResizeBilinear, Cpu> {
  template <DTypeSet types = ops::ResizeBilinear::types>
  static Launch bind(Binding& op) {
    return op.dispatch<types>([&]<class T>() {
      return detail::bind_bilinear<T, float>(op, [](auto... arguments) { detail::interpolate_line(arguments...); });
    });
  }
};

template <>
struct Kernel<ops::ResizeNearestNeighbor, Cpu> {
  static Launch bind(Binding& op) {
    op.count_table(op.output_shape()[1] + op.output_shape()[2], sizeof(Index));
    return [in = op.shape(0), rows = detail::ResizeAxis(op, 1).nearest(), columns = detail::ResizeAxis(op, 2).nearest(),
            copy = detail::SliceCopy(op.dtype(0), op.shape(0)[3])](const Call& call) {
      Index next = 0;
      StopCheck stop = call.stop_check();

      for (Index image = 0; image < in[0]; ++image) {
        for (const Index row : rows) {
          for (const Index column : columns) {
            copy(call.input(0), (image * in[1] + row) * in[2] + column, call.output(), next++);
          }
          stop.after(std::ssize(columns) * in[3]);
        }
      }
    };
  }
};

}  // namespace runnel
