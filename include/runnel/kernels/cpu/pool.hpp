#pragma once

#include <runnel/detail/kernels/channels_last.hpp>
#include <runnel/detail/kernels/finite.hpp>
#include <runnel/detail/kernels/pool_loop.hpp>
#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/pool.hpp>
#include <runnel/ops/reduce.hpp>

#include <algorithm>
#include <concepts>

namespace runnel {
namespace detail {

/// As in TensorFlow's pooling, NaN never wins, and the first of two zeros stays.
template <class T, bool averages>
void scalar_pool(const PoolWindow<T>& window) {
  T* const result = window.result;
  std::fill_n(result, window.channels, window.start);
  for (Index y = 0; y < window.height; ++y) {
    for (Index x = 0; x < window.width; ++x) {
      std::transform(result, result + window.channels, window.corner + y * window.line_stride + x * window.channels,
                     result, [](T old, T next) { return averages ? static_cast<T>(old + next) : std::max(old, next); });
    }
  }
  if constexpr (averages) {
    for (Index c = 0; c < window.channels; ++c) result[c] /= static_cast<T>(window.height * window.width);
  }
}

/// Combines `start` with the pixels under the window, leaving out the padding.
template <class T, bool averages>
class Pooler {
 public:
  Pooler(const Window& window, [[maybe_unused]] InstructionSet instructions, T start) : window_(window), start_(start) {
    if constexpr (std::same_as<T, float>) {
      loop_ = vector_pool<averages>(instructions);
    } else {
      loop_ = &scalar_pool<T, averages>;
    }
  }

  void operator()(const Call& call, const T* images, T* output) const {
    const Index channels = window_.channels;
    const Index width = window_.x.output * channels;
    const Index line_stride = window_.x.input * channels;
    const auto taps = static_cast<double>(window_.y.filter * window_.x.filter);
    const Cost cost{static_cast<double>(width) * (taps + 1) * Cost::of_moving_an_element};
    call.parallel_for(window_.batch * window_.y.output, cost, [&](Index first, Index last) {
      StopCheck stop = call.stop_check();
      for (Index line = first; line < last; ++line) {
        const auto [upper, lower] = window_.y.covered(line % window_.y.output);
        const T* top = images + (line / window_.y.output * window_.y.input + upper) * line_stride;
        for (Index x = 0; x < window_.x.output; ++x) {
          const auto [left, right] = window_.x.covered(x);
          loop_({top + left * channels, right > left ? lower - upper : 0, right - left, line_stride, channels, start_,
                 output + line * width + x * channels});
          stop.after((lower - upper) * (right - left) * channels);
        }
      }
    });
  }

 private:
  Window window_;
  PoolLoop<T> loop_;
  T start_;
};

}  // namespace detail

template <>
struct Kernel<ops::AvgPool, Cpu> {
  template <DTypeSet types = ops::AvgPool::types>
  static Launch bind(Binding& op) {
    const detail::Window window = ops::AvgPool::window_of(op, op.shape(0));
    return op.dispatch<types>([&]<class T>() {
      return detail::channels_last<T>(op, 0, detail::Pooler<T, true>(window, op.instruction_set(), 0));
    });
  }
};

template <>
struct Kernel<ops::MaxPool, Cpu> {
  template <class Lazy = void>
  static Launch bind(Binding& op) {
    return bind_as(op, op);
  }

  /// Binds the kernel with the window's attributes read from `node`, which MaxPoolV2 makes from its inputs.
  template <class Lazy = void>
  static Launch bind_as(Binding& op, const detail::NodeView& node) {
    const detail::Window window = window_of(op, node);
    const DType stored = op.dtype(0);
    return op.dispatch<ops::MaxPool::types>([&]<class T>() {
      // Over an image, TensorFlow gives a finite number for a window of negative infinities.
      const T start = ops::MaxPool::channel_window(node) > 0 ? detail::lowest<T>() : detail::lowest_finite<T>(stored);
      return detail::channels_last<T>(op, 0, detail::Pooler<T, false>(window, op.instruction_set(), start));
    });
  }

 private:
  static detail::Window window_of(const Binding& op, const detail::NodeView& node) {
    const Index size = ops::MaxPool::channel_window(node);
    if (size == 0) return ops::MaxPool::window_of(node, op.shape(0));
    // Pooling along the channels is pooling along one long line of single values.
    detail::Window line;
    line.batch = line.channels = 1;
    line.y = {.input = 1, .output = 1};
    line.x = {.input = op.shape(0).size(), .filter = size, .stride = size, .output = op.output_shape().size()};
    return line;
  }
};

template <>
struct Kernel<ops::MaxPoolV2, Cpu> {
  template <class Lazy = void>
  static Launch bind(Binding& op) {
    return ops::MaxPoolV2::as_max_pool(op, op.integers(1), op.integers(2), [&](const detail::NodeView& node) {
      return Kernel<ops::MaxPool, Cpu>::bind_as(op, node);
    });
  }
};

}  // namespace runnel
