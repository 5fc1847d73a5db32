#pragma once

// The gradients of a depthwise convolution's input and filter.

#include <runnel/detail/kernels/channels_last.hpp>
#include <runnel/detail/kernels/gemm_walks.hpp>
#include <runnel/detail/kernels/gradient_loops.hpp>
#include <runnel/detail/kernels/partial_sums.hpp>
#include <runnel/ops/convolution.hpp>

#include <algorithm>
#include <numeric>
#include <utility>

namespace runnel::detail {

/// The outputs for which a tap of the filter falls inside the input.
inline IndexRange outputs_of_tap(const WindowAxis& axis, Index tap) {
  const Index shift = axis.pad_before - tap * axis.dilation;
  const auto reaching = [&](Index position) {
    return std::min(ceil_div(std::max<Index>(position + shift, 0), axis.stride), axis.output);
  };
  return {reaching(0), reaching(axis.input)};
}

/// The loop over taps that both gradients share. It repeats each input channel once for each of its filters.
template <class T>
class DepthwiseTaps {
 public:
  /// The pixels of one line of the gradient that one tap of the filter contributed to: where they start in each array,
  /// in elements, and how many there are.
  struct TapRun {
    Index image;
    Index gradient;
    Index filter;
    Index count;
  };

  DepthwiseTaps(Binding& op, const Shape& image, const Shape& filter)
      : window(Convolution::window_of(op, image, filter)),
        multiplier(filter[3]),
        channels(filter.size(2, 4)),
        image_step(window.x.output > 1 ? window.x.stride * channels : 0),
        loop(vector_pixel_products<T>(op.instruction_set())),
        repeated(op.scratch<T>(multiplier == 1 ? 0 : Shape{image.size(), multiplier}.size())),
        line_cost{3 * Cost::of_moving_an_element * static_cast<double>(window.x.output * filter.size())} {
    op.count_operations(2 * static_cast<double>(op.shape(2).size() * filter.size(0, 2)));
  }

  template <class Visit>
  void for_each(Index line, StopCheck& stop, const Visit& visit) const {
    for (Index i = 0; i < window.y.filter; ++i) {
      const Index row = window.y.origin(line % window.y.output) + i * window.y.dilation;
      for (Index j = 0; j < window.x.filter && row >= 0 && row < window.y.input; ++j) {
        const IndexRange outputs = outputs_of_tap(window.x, j);
        if (outputs.size() <= 0) continue;
        const Index column = window.x.origin(outputs.first) + j * window.x.dilation;
        visit(TapRun{((line / window.y.output * window.y.input + row) * window.x.input + column) * channels,
                     (line * window.x.output + outputs.first) * channels, (i * window.x.filter + j) * channels,
                     outputs.size()});
        stop.after(outputs.size() * channels);
      }
    }
  }

  Window window;
  Index multiplier;
  Index channels;
  Index image_step;
  PixelProductLoop<T> loop;
  Scratch<T> repeated;
  Cost line_cost;
};

template <class T>
Launch bind_depthwise_input_gradient(Binding& op) {
  const DepthwiseTaps<T> taps(op, op.output_shape(), op.shape(1));
  const Index size = op.output_shape().size(1, 4);
  return channels_last<T>(op, 2, [=](const Call& call, const T* gradient, T* images) {
    const Index lines = taps.window.y.output;
    T* const sums = taps.multiplier == 1 ? images : call[taps.repeated];
    const Cost cost{taps.line_cost.operations * static_cast<double>(lines)};
    call.parallel_for(taps.window.batch, cost, [&](Index first, Index last) {
      StopCheck stop = call.stop_check();
      for (Index image = first; image < last; ++image) {
        stop.fill(sums + image * size * taps.multiplier, size * taps.multiplier, T{0});
        for (Index line = image * lines; line < (image + 1) * lines; ++line) {
          taps.for_each(line, stop, [&](const auto& at) {
            taps.loop({gradient + at.gradient, taps.channels, call.input<T>(1) + at.filter, 0, sums + at.image,
                       taps.image_step, at.count, taps.channels});
          });
        }
        for (Index i = image * size; taps.multiplier != 1 && i < (image + 1) * size; ++i) {
          images[i] = std::accumulate(sums + i * taps.multiplier, sums + (i + 1) * taps.multiplier, T{0});
        }
      }
    });
  });
}

template <class T>
Launch bind_depthwise_filter_gradient(Binding& op) {
  const DepthwiseTaps<T> taps(op, op.shape(0), op.output_shape());
  const Index size = op.output_shape().size();
  const Index lines = op.shape(2).size() == 0 ? 0 : taps.window.batch * taps.window.y.output;
  return [=, read_images = ImageInput<T>(op, 0), read_gradient = ImageInput<T>(op, 2),
          repeat = StridedCopy(dtype_of<T>, {op.shape(0).size(), taps.multiplier}, Layout{0, {1, 0}}),
          partial = PartialSums<T>(op, 16, size)](const Call& call) {
    const T* images = read_images(call);
    const T* gradient = read_gradient(call);
    if (taps.multiplier != 1)
      repeat(std::exchange(images, call[taps.repeated]), call[taps.repeated], call.stop_check());
    const Cost cost{taps.line_cost.operations * static_cast<double>(lines)};
    partial(call, lines, cost, [&](Index first, Index last, T* sums) {
      std::fill_n(sums, size, T{0});
      StopCheck stop = call.stop_check();
      for (Index line = first; line < last; ++line) {
        taps.for_each(line, stop, [&](const auto& at) {
          taps.loop({gradient + at.gradient, taps.channels, images + at.image, taps.image_step, sums + at.filter, 0,
                     at.count, taps.channels});
        });
      }
    });
  };
}

}  // namespace runnel::detail
