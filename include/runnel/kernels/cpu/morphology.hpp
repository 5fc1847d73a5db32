#pragma once

#include <runnel/detail/ops/arithmetic.hpp>
#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/morphology.hpp>

#include <algorithm>
#include <cstdint>
#include <limits>
#include <utility>

namespace runnel {
namespace detail {

/// One tap of one output pixel. All count pixels.
struct WindowTap {
  Index output;
  Index input;
  Index filter;
  bool is_first;
};

/// For each output pixel, calls `start`, and then `visit` for each of its taps that lie inside the image.
inline void for_each_tap(const Call& call, const Window& window, FunctionRef<void(Index)> start,
                         FunctionRef<void(const WindowTap&)> visit) {
  const WindowAxis& y = window.y;
  const WindowAxis& x = window.x;
  const auto inside = [](const WindowAxis& axis, Index position) {
    const Index origin = axis.origin(position);
    return std::pair(ceil_div(std::max<Index>(-origin, 0), axis.dilation),
                     std::min(axis.filter, ceil_div(std::max<Index>(axis.input - origin, 0), axis.dilation)));
  };
  const double taps =
      static_cast<double>(std::min(y.filter, y.input)) * static_cast<double>(std::min(x.filter, x.input));
  const Cost cost{Cost::of_moving_an_element * (taps + 1) * static_cast<double>(window.channels)};
  call.parallel_for(window.batch * y.output * x.output, cost, [&](Index first, Index last) {
    for (Index pixel = first; pixel < last; ++pixel) {
      start(pixel);
      const Index row = pixel / x.output % y.output;
      const Index column = pixel % x.output;
      const auto [top, bottom] = inside(y, row);
      const auto [left, right] = inside(x, column);
      for (Index i = top; i < bottom; ++i) {
        const Index line = pixel / x.output / y.output * y.input + y.origin(row) + i * y.dilation;
        for (Index j = left; j < right; ++j)
          visit({pixel, line * x.input + x.origin(column) + j * x.dilation, i * x.filter + j, i == top && j == left});
      }
    }
  });
}

}  // namespace detail

template <>
struct Kernel<ops::MaxPoolWithArgmax, Cpu> {
  template <DTypeSet types = ops::MaxPoolWithArgmax::types>
  static Launch bind(Binding& op) {
    const detail::Window window = detail::Pooling::window_of(op, op.shape(0));
    const Index period = op.attribute<bool>("include_batch_in_index") ? op.shape(0).size() : op.shape(0).size(1, 4);
    const bool is_wide = op.output_dtype(1) == DType::int64;
    require(is_wide || std::in_range<std::int32_t>(period), "a position among {} elements does not fit in an int32",
            period);
    return op.dispatch<types>([&]<class T>() {
      return [=, channels = window.channels](const Call& call) {
        const auto note = [&](Index at, Index position) {
          is_wide ? call.output<Index>(1)[at] = position
                  : call.output<std::int32_t>(1)[at] = static_cast<std::int32_t>(position);
        };
        const auto start = [&](Index pixel) {
          std::fill_n(call.output<T>() + pixel * channels, channels, std::numeric_limits<T>::lowest());
        };
        detail::for_each_tap(call, window, start, [&](const detail::WindowTap& tap) {
          const Index first = tap.input * channels % period;
          const T* const values = call.input<T>(0) + tap.input * channels;
          T* const most = call.output<T>() + tap.output * channels;
          for (Index c = 0; c < channels; ++c) {
            if (!tap.is_first && !(most[c] < values[c])) continue;
            most[c] = values[c];
            note(tap.output * channels + c, first + c);
          }
        });
      };
    });
  }
};

template <>
struct Kernel<ops::Dilation2D, Cpu> {
  template <DTypeSet types = ops::Dilation2D::types>
  static Launch bind(Binding& op) {
    const detail::Window window = ops::Dilation2D::window_of(op, op.shape(0), op.shape(1));
    return op.dispatch<types>([&]<class T>() {
      return [window, channels = window.channels](const Call& call) {
        const auto start = [&](Index pixel) {
          std::fill_n(call.output<T>() + pixel * channels, channels, std::numeric_limits<T>::lowest());
        };
        detail::for_each_tap(call, window, start, [&](const detail::WindowTap& tap) {
          const T* const values = call.input<T>(0) + tap.input * channels;
          const T* const heights = call.input<T>(1) + tap.filter * channels;
          T* const most = call.output<T>() + tap.output * channels;
          for (Index c = 0; c < channels; ++c) most[c] = std::max(most[c], detail::plus(values[c], heights[c]));
        });
      };
    });
  }
};

}  // namespace runnel
