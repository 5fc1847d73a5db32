#include <runnel/detail/kernels/channels_last.hpp>
#include <runnel/detail/kernels/padded_images.hpp>
#include <runnel/kernels/cpu/layer_gradient.hpp>

#include <runnel/detail/kernels/partial_sums.hpp>
#include "../vector/gradient_loops.hpp"
#include "panel_layout.hpp"
#include "product_walks.hpp"
#include "winograd_gradient.hpp"
#include "winograd_tiles.hpp"

#include <algorithm>
#include <array>
#include <concepts>
#include <numeric>
#include <optional>
#include <vector>

namespace runnel {
namespace detail {
namespace {

/// The transposed patches times the gradient. The depth of this product is all the pixels, so each thread takes some
/// tiles of the filter, and passes the pixels by them a block at a time. If the filter is small, each takes some of the
/// pixels instead.
template <class T>
class FilterProduct {
 public:
  FilterProduct(Binding& op, const Window& window)
      : filter_(op.output_shape()),
        images_(op, 0),
        gradient_(op, 2),
        padded_(op, window),
        pixels_(padded_.pixels()),
        loops_(vector_outer_tiles<T>(op.instruction_set())),
        groups_(window.channels / filter_[2]),
        columns_(filter_[3] / groups_),
        width_(round_up(columns_, loops_.lanes)),
        panels_(ceil_div(width_, loops_.panel_columns())),
        tiles_(ceil_div<Index>(filter_.size(0, 3), max_tile_rows)),
        widened_(op.scratch<T>(width_ == columns_ ? 0 : Shape{pixels_.count, groups_, width_}.size())),
        size_(Shape{tiles_, max_tile_rows, groups_, width_}.size()),
        sums_(op.scratch<T>(size_)),
        partial_(op, size_ <= small_filter ? std::clamp<Index>(pixels_.count / 1024, 1, 16) : 1, size_) {
    for (const auto& [offset, length] : padded_.taps(filter_[2])) {
      for (Index i = 0; i < length; ++i) rows_.push_back(offset + i);
    }
    rows_.resize(tiles_ * max_tile_rows);
    op.count_operations(2 * static_cast<double>(pixels_.count) * static_cast<double>(filter_.size()));
  }

  void operator()(const Call& call) const {
    const T* images = padded_(call, images_(call));
    const T* gradient = in_whole_vectors(call, gradient_(call));
    const Index cells = groups_ * panels_ * tiles_;
    const double operations = 2 * static_cast<double>(pixels_.count) * static_cast<double>(size_);
    const auto sum_over = [&](Index first_pixel, Index last_pixel, T* sums) {
      const auto some = [&](Index first, Index last) {
        multiply(images, gradient, {first_pixel, last_pixel}, {first, last}, sums, call.stop_check());
      };
      call.stop_check().fill(sums, size_, T{0});
      partial_.parts() > 1 ? some(0, cells)
                           : call.parallel_for_unsliced(cells, {operations / static_cast<double>(cells)}, some);
    };
    partial_(call, pixels_.count, {operations}, sum_over, call[sums_]);
    for (Index row = 0; row < filter_.size(0, 3) * groups_; ++row) {
      std::copy_n(call[sums_] + row * width_, columns_, call.output<T>() + row * columns_);
    }
  }

 private:
  static constexpr Index block_pixels = 96;
  static constexpr Index small_filter = 4096;

  const T* in_whole_vectors(const Call& call, const T* gradient) const {
    if (width_ == columns_) return gradient;
    for (Index row = 0; row < pixels_.count * groups_; ++row) {
      std::fill_n(std::copy_n(gradient + row * columns_, columns_, call[widened_] + row * width_), width_ - columns_,
                  0);
    }
    return call[widened_];
  }

  void multiply(const T* images, const T* gradient, IndexRange pixels, IndexRange cells, T* sums,
                StopCheck stop) const {
    std::array<Index, block_pixels> steps;
    OuterTile<T> tile{};
    tile.stride = groups_ * width_;
    RowCursor cursor(pixels_, pixels.first);
    for (Index pixel = pixels.first; pixel < pixels.last; pixel += block_pixels) {
      tile.steps = std::span(steps).first(std::min(block_pixels, pixels.last - pixel));
      std::generate_n(steps.begin(), tile.steps.size(), [&] { return cursor.next(); });
      for (Index panel = cells.first / tiles_; panel * tiles_ < cells.last; ++panel) {
        const Index group = panel / panels_;
        const Index column = panel % panels_ * loops_.panel_columns();
        const auto loop = loops_.for_columns(width_ - column);
        tile.right = gradient + pixel * tile.stride + group * width_ + column;
        const Index last_row = std::min(cells.last - panel * tiles_, tiles_) * max_tile_rows;
        for (Index row = std::max<Index>(cells.first - panel * tiles_, 0) * max_tile_rows; row < last_row;
             row += max_tile_rows) {
          for (int i = 0; i < max_tile_rows; ++i) tile.rows[i] = images + group * filter_[2] + rows_[row + i];
          tile.sums = sums + row * tile.stride + group * width_ + column;
          loop(tile);
          stop.after(block_pixels);
        }
      }
    }
  }

  Shape filter_;
  ImageInput<T> images_;
  ImageInput<T> gradient_;
  PaddedImages<T> padded_;
  ProductRows pixels_;
  OuterLoops<T> loops_;
  Index groups_;
  Index columns_;  // of a group
  Index width_;    // those, in whole vectors
  Index panels_;   // of a group
  Index tiles_;
  Dims rows_;  // where in a patch each row of the filter is
  Scratch<T> widened_;
  Index size_;  // of the sums
  Scratch<T> sums_;
  PartialSums<T> partial_;
};

/// The outputs for which a tap of the filter falls inside the input.
IndexRange outputs_of_tap(const WindowAxis& axis, Index tap) {
  const Index shift = axis.pad_before - tap * axis.dilation;
  const auto reaching = [&](Index position) {
    return std::min(ceil_div(std::max<Index>(position + shift, 0), axis.stride), axis.output);
  };
  return {reaching(0), reaching(axis.input)};
}

/// What both gradients of a depthwise convolution do. They see each input channel as often as it has filters.
template <class T>
class DepthwiseTaps {
 public:
  /// Where a line of the gradient meets one tap of the filter, in elements.
  struct Meeting {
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
        visit(Meeting{((line / window.y.output * window.y.input + row) * window.x.input + column) * channels,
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

}  // namespace
}  // namespace detail

Launch Kernel<ops::Conv2DBackpropFilter, Cpu>::bind(Binding& op) {
  const detail::Window window = ops::Conv2D::window_of(op, op.shape(0), op.output_shape());
  return op.dispatch<dtypes::floats>([&]<class T>() -> Launch {
    if constexpr (std::same_as<T, float>) {
      if (Launch fast = detail::bind_winograd_filter_gradient(op, window)) {
        // The transforms spread an infinity or a NaN over all nine taps, so such a gradient is computed again.
        return [fast = std::move(fast), direct = detail::FilterProduct<T>(op, window),
                size = op.output_shape().size()](const Call& call) {
          fast(call);
          if (!detail::all_finite({call.output<float>(), static_cast<std::size_t>(size)})) direct(call);
        };
      }
    }
    return detail::FilterProduct<T>(op, window);
  });
}

Launch Kernel<ops::DepthwiseConv2dNativeBackpropFilter, Cpu>::bind(Binding& op) {
  return op.dispatch<dtypes::floats>([&]<class T>() { return detail::bind_depthwise_filter_gradient<T>(op); });
}

Launch Kernel<ops::DepthwiseConv2dNativeBackpropInput, Cpu>::bind(Binding& op) {
  return op.dispatch<dtypes::floats>([&]<class T>() { return detail::bind_depthwise_input_gradient<T>(op); }, 1);
}

}  // namespace runnel
