#pragma once

#include <runnel/kernels/cpu/binary.hpp>
#include <runnel/kernels/cpu/channels_last.hpp>
#include <runnel/kernels/cpu/finite.hpp>
#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/pool.hpp>
#include <runnel/ops/reduce.hpp>

#include <algorithm>

namespace runnel {
namespace detail {

/// As in TensorFlow's pooling, NaN never wins, and the first of two zeros stays.
template <class T>
void keep_larger(const BinaryBlock& block) {
  T* best = static_cast<T*>(block.z);
  std::transform(best, best + block.columns, static_cast<const T*>(block.y), best,
                 [](T old, T next) { return old < next ? next : old; });
}

/// Combines `start` with the pixels under the window, leaving out the padding.
template <class T, bool averages>
class Pooler {
 public:
  Pooler(const Window& window, BinaryLoop combine, T start) : window_(window), combine_(combine), start_(start) {}

  void operator()(const Call& call, const T* images, T* output) const {
    const Index width = window_.x.output * window_.channels;
    const Cost cost{static_cast<double>(width) * static_cast<double>(window_.y.filter * window_.x.filter)};
    call.parallel_for(window_.batch * window_.y.output, cost, [&](Index first, Index last) {
      for (Index line = first; line < last; ++line) {
        const T* image = images + line / window_.y.output * window_.y.input * window_.x.input * window_.channels;
        for (Index x = 0; x < window_.x.output; ++x) {
          pool(image, covered(window_.y, line % window_.y.output), covered(window_.x, x),
               output + line * width + x * window_.channels);
        }
      }
    });
  }

 private:
  struct Range {
    Index first;
    Index last;
  };

  static Range covered(const WindowAxis& axis, Index position) {
    return {std::max<Index>(axis.origin(position), 0), std::min(axis.origin(position) + axis.filter, axis.input)};
  }

  void pool(const T* image, Range rows, Range columns, T* result) const {
    const Index channels = window_.channels;
    std::fill_n(result, channels, start_);
    BinaryBlock block{.x = result, .z = result, .columns = channels};
    for (Index row = rows.first; row < rows.last; ++row) {
      for (Index column = columns.first; column < columns.last; ++column) {
        block.y = image + (row * window_.x.input + column) * channels;
        combine_(block);
      }
    }
    if constexpr (averages) {
      const auto count = static_cast<T>((rows.last - rows.first) * (columns.last - columns.first));
      for (Index c = 0; c < channels; ++c) result[c] /= count;
    }
  }

  Window window_;
  BinaryLoop combine_;
  T start_;
};

}  // namespace detail

template <>
struct Kernel<ops::AvgPool, Cpu> {
  static Launch bind(Binding& op) {
    const detail::Window window = ops::AvgPool::window_of(op, op.shape(0));
    return op.dispatch<ops::AvgPool::types>([&]<class T>() {
      return detail::channels_last<T>(
          op, 0, detail::Pooler<T, true>(window, detail::binary_loop<ops::AddV2, T>(op.instruction_set()), 0));
    });
  }
};

template <>
struct Kernel<ops::MaxPool, Cpu> {
  static Launch bind(Binding& op) { return bind_as(op, op); }

  /// `node` has the attributes.
  static Launch bind_as(Binding& op, const detail::NodeView& node) {
    const detail::Window window = window_of(op, node);
    const DType stored = op.dtype(0);
    return op.dispatch<ops::MaxPool::types>([&]<class T>() {
      // Over an image, TensorFlow gives a finite number for a window of negative infinities.
      const T start = ops::MaxPool::channel_window(node) > 0 ? detail::lowest<T>() : detail::lowest_finite<T>(stored);
      return detail::channels_last<T>(op, 0, detail::Pooler<T, false>(window, &detail::keep_larger<T>, start));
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
  static Launch bind(Binding& op) {
    return ops::MaxPoolV2::as_max_pool(op, op.integers(1), op.integers(2), [&](const detail::NodeView& node) {
      return Kernel<ops::MaxPool, Cpu>::bind_as(op, node);
    });
  }
};

}  // namespace runnel
