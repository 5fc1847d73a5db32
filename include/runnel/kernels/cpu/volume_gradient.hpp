#pragma once

#include <runnel/detail/kernels/bound_volume.hpp>
#include <runnel/detail/kernels/channels_last.hpp>
#include <runnel/detail/kernels/filter_gradient.hpp>
#include <runnel/detail/kernels/padded_volume.hpp>
#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/volume_gradient.hpp>

#include <algorithm>
#include <cmath>

namespace runnel {
namespace detail {

/// One product for each volume. Their results are added up.
template <class T>
Launch bind_volume_filter_gradient(Binding& op, const BoundVolume& window) {
  const Shape filter = op.output_shape();
  if (op.shape(2).size() == 0) {
    return [size = filter.size()](const Call& call) { call.stop_check().fill(call.output<T>(), size, T{}); };
  }
  const PaddedVolume<T> padded(op, window);
  op.count_operations(2 * static_cast<double>(window.count * window.output.size()) *
                      static_cast<double>(filter.size()));
  return [window, filter, padded, volume_input = ImageInput<T>(op, 0, window.channels_first),
          gradient_input = ImageInput<T>(op, 2, window.channels_first), part = op.scratch<T>(filter.size()),
          product = FilterGradientGemm<T>(op, {filter.size(0, 3), filter[3], filter[4]}, window.channels,
                                          padded.voxels(), padded.taps(filter[3]))](const Call& call) {
    const T* const volumes = volume_input(call);
    const T* const gradient = gradient_input(call);
    T* const sums = call.output<T>();
    StopCheck stop = call.stop_check();
    for (Index item = 0; item < window.count; ++item) {
      product(call, padded(call, volumes + item * window.input.size()),
              gradient + item * window.output.size() * filter[4], item == 0 ? sums : call[part]);
      if (item > 0) stop.for_each(filter.size(), [&](Index i) { sums[i] += call[part][i]; });
    }
  };
}

/// Clears `volumes`, and calls `spread(output, input, voxels)` for each voxel under each position of a pooling window.
/// The first two are offsets of a voxel's channels, and `voxels` is how many the window covers there.
template <class T, class Spread>
void spread_over_windows(const Call& call, const BoundVolume& window, T* volumes, const Spread& spread) {
  const Cost cost{Cost::of_moving_an_element * static_cast<double>(window.input.size()) *
                  static_cast<double>(window.axes[0].filter) * static_cast<double>(window.axes[1].filter)};
  call.parallel_for(window.count, cost, [&](Index first, Index last) {
    const auto& [z, y, x] = window.axes;
    StopCheck stop = call.stop_check();
    stop.fill(volumes + first * window.input.size(), (last - first) * window.input.size(), T{});
    for (Index at = first * window.output.size(); at < last * window.output.size(); ++at) {
      const Index item = at / window.output.size();
      const auto [front, back] = z.covered(at / x.output / y.output % z.output);
      const auto [top, bottom] = y.covered(at / x.output % y.output);
      const auto [left, right] = x.covered(at % x.output);
      const Index voxels = (back - front) * (bottom - top) * (right - left);
      for (Index plane = front; plane < back; ++plane) {
        for (Index row = top; row < bottom; ++row, stop.after((right - left) * window.channels)) {
          const Index line = ((item * z.input + plane) * y.input + row) * x.input;
          for (Index column = left; column < right; ++column) {
            spread(at * window.channels, (line + column) * window.channels, voxels);
          }
        }
      }
    }
  });
}

template <class T>
Launch bind_volume_average_gradient(Binding& op, const BoundVolume& window) {
  return window.launch<T>(op, 1, [window](const Call& call, const T* gradient, T* result) {
    spread_over_windows(call, window, result, [=, channels = window.channels](Index output, Index input, Index voxels) {
      const T share = T{1} / static_cast<T>(voxels);
      for (Index c = 0; c < channels; ++c) result[input + c] += gradient[output + c] * share;
    });
  });
}

template <class T>
Launch bind_volume_maximum_gradient(Binding& op, const BoundVolume& window) {
  const ImageInput<T> maxima_input(op, 1, window.channels_first);
  const ImageInput<T> gradient_input(op, 2, window.channels_first);
  return window.launch<T>(op, 0, [=](const Call& call, const T* volumes, T* result) {
    const T* const maxima = maxima_input(call);
    const T* const gradient = gradient_input(call);
    spread_over_windows(call, window, result, [=, channels = window.channels](Index output, Index input, Index) {
      constexpr auto tie = static_cast<T>(1e-5);  // TensorFlow's
      for (Index c = 0; c < channels; ++c) {
        result[input + c] += std::abs(volumes[input + c] - maxima[output + c]) < tie ? gradient[output + c] : T{};
      }
    });
  });
}

}  // namespace detail

template <>
struct Kernel<ops::Conv3DBackpropFilterV2, Cpu> {
  template <DTypeSet types = ops::Conv3DBackpropFilterV2::types>
  static Launch bind(Binding& op) {
    const detail::BoundVolume window(ops::Conv3D::window_of(op, op.shape(0), op.output_shape()));
    return op.dispatch<types>([&]<class T>() { return detail::bind_volume_filter_gradient<T>(op, window); });
  }
};

template <>
struct Kernel<ops::AvgPool3DGrad, Cpu> {
  template <DTypeSet types = ops::AvgPool3DGrad::types>
  static Launch bind(Binding& op) {
    const detail::BoundVolume window(ops::AvgPool3D::window_of(op, op.output_shape()));
    return op.dispatch<types>([&]<class T>() { return detail::bind_volume_average_gradient<T>(op, window); }, 1);
  }
};

template <>
struct Kernel<ops::MaxPool3DGrad, Cpu> {
  template <DTypeSet types = ops::MaxPool3DGrad::types>
  static Launch bind(Binding& op) {
    const detail::BoundVolume window(ops::MaxPool3D::window_of(op, op.shape(0)));
    return op.dispatch<types>([&]<class T>() { return detail::bind_volume_maximum_gradient<T>(op, window); });
  }
};

}  // namespace runnel
