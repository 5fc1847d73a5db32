#pragma once

// The gradients of pooling over images.

#include <runnel/detail/kernels/bound_epilogue.hpp>
#include <runnel/detail/kernels/channels_last.hpp>
#include <runnel/detail/kernels/pool_loop.hpp>
#include <runnel/detail/kernels/vector_loops.hpp>
#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/layer_gradient.hpp>

#include <algorithm>
#include <array>
#include <concepts>
#include <vector>

namespace runnel {
namespace detail {

/// Positions of a pooling window along a line that are equally wide, without the padding.
struct WindowRun {
  Index first;
  Index count;
  Index left;  // where the first of these windows starts
  Index width;
};

/// Divides the window's positions along an axis into runs of at most `longest` positions.
inline std::vector<WindowRun> window_runs(const WindowAxis& axis, Index longest) {
  std::vector<WindowRun> runs;
  for (Index x = 0; x < axis.output; ++x) {
    const auto [left, right] = axis.covered(x);
    if (right - left == axis.filter && !runs.empty() && runs.back().width == axis.filter &&
        runs.back().count < longest) {
      ++runs.back().count;
    } else {
      runs.push_back({x, 1, left, right - left});
    }
  }
  return runs;
}

inline Cost pool_gradient_cost(const Window& window) {
  const auto taps = static_cast<double>(window.y.filter * window.x.filter);
  return {3 * taps * static_cast<double>(window.y.output * window.x.output * window.channels) *
          Cost::of_moving_an_element};
}

/// The gradient of max pooling. It is written one strip of an image at a time, where a strip is the lines that no later
/// window covers. The epilogue, which is mostly an activation's gradient, finishes each strip while it is in cache.
template <class T>
class MaxPoolGradient {
 public:
  MaxPoolGradient(Binding& op, const Window& window)
      : window_(window),
        line_(window.x.input * window.channels),
        runs_(window.y.output == 0 ? std::vector<WindowRun>() : window_runs(window.x, longest_run(window))),
        gradient_(op, 2),
        loop_(vector_maximum_gradient<T>(op.instruction_set())),
        finish_(vector_epilogue(op.instruction_set())),
        epilogue_(internals(op).epilogue()),
        is_buffered_(window.y.stride >= window.y.filter && !channels_first(op)) {
    for (Index y = 0; y < window.y.output; ++y)
      is_buffered_ = is_buffered_ && (top(y + 1) - top(y)) * line_ <= buffer_size;
    if (is_buffered_) op.may_overwrite(0);
  }

  void operator()(const Call& call, const T* images, T* output) const {
    const T* gradient = gradient_(call);
    call.parallel_for(window_.batch, pool_gradient_cost(window_), [&](Index first, Index last) {
      for (Index image = first; image < last; ++image) spread(call, images, gradient, output, image);
    });
  }

 private:
  static constexpr Index buffer_size = Index{32} * 1024 / sizeof(T);

  /// There is no stop check inside a run, so the larger the window is, the fewer positions a run may have.
  static Index longest_run(const Window& window) {
    constexpr Index most_elements = Index{1} << 22U;
    return most_elements / window.y.filter / window.x.filter / std::max<Index>(window.channels, 1);
  }

  /// The first line of the strip that belongs to row `y` of the windows.
  Index top(Index y) const {
    return y == 0 ? 0 : (y == window_.y.output ? window_.y.input : window_.y.covered(y).first);
  }

  /// Computes one image. If each strip is first made in a buffer, the output may overwrite the input's pixels.
  void spread(const Call& call, const T* images, const T* gradient, T* output, Index image) const {
    alignas(Buffer::alignment) std::array<T, buffer_size> buffer;
    const Index start = image * window_.y.input * line_;
    const Index end = window_.batch * window_.y.input * line_;
    if (!is_buffered_ || window_.y.output == 0) call.stop_check().fill(output + start, window_.y.input * line_, T{0});
    if (window_.y.output == 0) finish(call, output + start, start, window_.y.input * line_);
    StopCheck stop = call.stop_check();
    for (Index y = 0; y < window_.y.output; ++y) {
      const Index position = start + top(y) * line_;
      const Index size = (top(y + 1) - top(y)) * line_;
      T* const strip = is_buffered_ ? buffer.data() : output + position;
      if (is_buffered_) std::fill_n(strip, size, T{0});
      const auto [upper, lower] = window_.y.covered(y);
      const Index ahead = std::min(size, end - start - lower * line_);
      for (const auto& [first, count, left, width] : runs_) {
        const Index corner = start + upper * line_ + left * window_.channels;
        loop_({images + corner, strip + (corner - position), lower - upper, width, line_, window_.channels,
               gradient + ((image * window_.y.output + y) * window_.x.output + first) * window_.channels, count,
               count > 1 ? window_.x.stride * window_.channels : 0, ahead});
        stop.after(count * (lower - upper) * width * window_.channels);
      }
      finish(call, strip, position, size);
      if (is_buffered_) std::copy_n(strip, size, output + position);
    }
  }

  void finish(const Call& call, T* strip, Index position, Index size) const {
    if constexpr (std::same_as<T, float>) {
      const EpilogueArgs parts = epilogue_.at(call, 0, position);
      const bool has_parts = parts.bias != nullptr || parts.scale != nullptr || parts.shift != nullptr ||
                             parts.residual != nullptr || parts.clamp != nullptr;
      if (has_parts) finish_(parts, strip, size / window_.channels, window_.channels);
      epilogue_.map(call, strip, position, 1, size, size);
    }
  }

  Window window_;
  Index line_;  // the elements in one line of an image
  std::vector<WindowRun> runs_;
  ImageInput<T> gradient_;
  MaximumLoop<T> loop_;
  EpilogueLoop finish_;
  BoundEpilogue<T> epilogue_;
  bool is_buffered_;
};

template <class T>
void spread_averages(const Window& window, const T* gradient, T* image, StopCheck stop) {
  const Index channels = window.channels;
  stop.fill(image, window.y.input * window.x.input * channels, T{0});
  for (Index y = 0; y < window.y.output; ++y) {
    const auto [top, bottom] = window.y.covered(y);
    for (Index x = 0; x < window.x.output; ++x, gradient += channels) {
      const auto [left, right] = window.x.covered(x);
      const T share = T{1} / static_cast<T>((bottom - top) * (right - left));
      for (Index row = top; row < bottom; ++row, stop.after((right - left) * channels)) {
        for (Index column = left; column < right; ++column) {
          T* pixel = image + (row * window.x.input + column) * channels;
          for (Index c = 0; c < channels; ++c) pixel[c] += gradient[c] * share;
        }
      }
    }
  }
}

template <class Lazy = void>
Launch bind_max_pool_gradient(Binding& op, const NodeView& node) {
  const Window window = Pooling::window_of(node, op.shape(0));
  return op.dispatch<dtypes::floats>(
      [&]<class T>() { return channels_last<T>(op, 0, MaxPoolGradient<T>(op, window)); });
}

}  // namespace detail

template <>
struct Kernel<ops::AvgPoolGrad, Cpu> {
  template <class Lazy = void>
  static Launch bind(Binding& op) {
    const detail::Window window = ops::AvgPoolGrad::window_of(op, op.output_shape());
    const Index pooled = op.shape(1).size(1, 4);
    const Index size = op.output_shape().size(1, 4);
    const auto bind_type = [&]<class T>() {
      return detail::channels_last<T>(op, 1, [=](const Call& call, const T* gradient, T* images) {
        call.parallel_for(window.batch, detail::pool_gradient_cost(window), [&](Index first, Index last) {
          for (Index i = first; i < last; ++i)
            detail::spread_averages(window, gradient + i * pooled, images + i * size, call.stop_check());
        });
      });
    };
    return op.dispatch<dtypes::floats>(bind_type, 1);
  }
};

template <>
struct Kernel<ops::MaxPoolGrad, Cpu> : detail::TakesEpilogue {
  static bool takes_epilogue(Inference& op) { return !detail::channels_first(op); }
  template <class Lazy = void>
  static Launch bind(Binding& op) {
    return detail::bind_max_pool_gradient(op, op);
  }
};

template <>
struct Kernel<ops::MaxPoolGradV2, Cpu> {
  template <class Lazy = void>
  static Launch bind(Binding& op) {
    return ops::MaxPoolV2::as_max_pool(op, op.integers(3), op.integers(4), [&](const detail::NodeView& node) {
      return detail::bind_max_pool_gradient(op, node);
    });
  }
};

}  // namespace runnel
