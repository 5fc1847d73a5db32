#include <runnel/kernels/cpu/channels_last.hpp>
#include <runnel/kernels/cpu/layer_gradient.hpp>

#include "../vector/gradient_loops.hpp"

#include <algorithm>

namespace runnel {
namespace detail {
namespace {

/// One position of a pooling window, without the padding. The first two are in elements.
struct PooledPixels {
  Index corner;
  Index output;
  Index height;
  Index width;
};

/// Has `visit` add to `sums` for each position of the window. Each line is cleared just before it is first needed.
template <class T, class Visit>
void spread_over_windows(const Call& call, const Window& window, T* sums, const Visit& visit) {
  const Index line = window.x.input * window.channels;
  const auto taps = static_cast<double>(window.y.filter * window.x.filter);
  const auto outputs = static_cast<double>(window.y.output * window.x.output * window.channels);
  call.parallel_for(window.batch, {3 * taps * outputs * Cost::of_moving_an_element}, [&](Index first, Index last) {
    Index output = first * window.y.output * window.x.output * window.channels;
    T* cleared = sums + first * window.y.input * line;
    const auto clear_to = [&](Index lines) { cleared = std::fill_n(cleared, sums + lines * line - cleared, T{0}); };
    for (Index image = first; image < last; ++image) {
      for (Index y = 0; y < window.y.output; ++y) {
        const auto [top, bottom] = window.y.covered(y);
        clear_to(image * window.y.input + bottom);
        for (Index x = 0; x < window.x.output; ++x, output += window.channels) {
          const auto [left, right] = window.x.covered(x);
          visit(PooledPixels{(image * window.y.input + top) * line + left * window.channels, output, bottom - top,
                             right - left});
        }
      }
    }
    clear_to(last * window.y.input);
  });
}

}  // namespace

Launch bind_max_pool_gradient(Binding& op, const NodeView& node) {
  const Window window = Pooling::window_of(node, op.shape(0));
  return op.dispatch<dtypes::floats>([&]<class T>() {
    return channels_last<T>(
        op, 0,
        [window, read = ImageInput<T>(op, 2), loop = vector_maximum_gradient<T>(op.instruction_set())](
            const Call& call, const T* images, T* sums) {
          const T* gradient = read(call);
          spread_over_windows(call, window, sums, [&](const PooledPixels& at) {
            loop({images + at.corner, sums + at.corner, at.height, at.width, window.x.input * window.channels,
                  window.channels, gradient + at.output});
          });
        });
  });
}

}  // namespace detail

Launch Kernel<ops::AvgPoolGrad, Cpu>::bind(Binding& op) {
  const detail::Window window = ops::AvgPoolGrad::window_of(op, op.output_shape());
  const auto bind_type = [&]<class T>() {
    return detail::channels_last<T>(op, 1, [window](const Call& call, const T* gradient, T* sums) {
      const Index channels = window.channels;
      detail::spread_over_windows(call, window, sums, [&](const detail::PooledPixels& at) {
        const T share = T{1} / static_cast<T>(at.height * at.width);
        for (Index y = 0; y < at.height; ++y) {
          for (Index x = 0; x < at.width; ++x) {
            T* pixel = sums + at.corner + (y * window.x.input + x) * channels;
            for (Index c = 0; c < channels; ++c) pixel[c] += gradient[at.output + c] * share;
          }
        }
      });
    });
  };
  return op.dispatch<dtypes::floats>(bind_type, 1);
}

}  // namespace runnel
