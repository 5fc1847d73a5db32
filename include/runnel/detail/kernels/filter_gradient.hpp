#pragma once

// The gradient of a convolution's filter.

#include <runnel/detail/kernels/channels_last.hpp>
#include <runnel/detail/kernels/gemm_walks.hpp>
#include <runnel/detail/kernels/gradient_loops.hpp>
#include <runnel/detail/kernels/padded_images.hpp>
#include <runnel/detail/kernels/partial_sums.hpp>
#include <runnel/detail/kernels/winograd_gradient.hpp>

#include <algorithm>
#include <array>
#include <concepts>
#include <utility>
#include <vector>

namespace runnel::detail {

/// The transposed patches times the gradient. The depth of this GEMM is all the pixels, so each thread takes some
/// tiles of the filter, and passes the pixels by them a block at a time. If the filter is small, each takes some of the
/// pixels instead.
template <class T>
class FilterGradientGemm {
 public:
  /// `filter` is the taps, the channels of a group and the outputs. `taps` are the parts of a patch.
  FilterGradientGemm(Binding& op, const Shape& filter, Index channels, const GemmRows& pixels,
                     const std::vector<Segment>& taps)
      : filter_(filter),
        pixels_(pixels),
        loops_(vector_outer_tiles<T>(op.instruction_set())),
        groups_(channels / filter_[1]),
        columns_(filter_[2] / groups_),
        width_(round_up(columns_, loops_.lanes)),
        panels_(ceil_div(width_, loops_.panel_columns())),
        tiles_(ceil_div<Index>(filter_.size(0, 2), max_tile_rows)),
        widened_(op.scratch<T>(width_ == columns_ ? 0 : Shape{pixels_.count, groups_, width_}.size())),
        size_(Shape{tiles_, max_tile_rows, groups_, width_}.size()),
        sums_(op.scratch<T>(size_)),
        partial_(op, size_ <= small_filter ? std::clamp<Index>(pixels_.count / 1024, 1, 16) : 1, size_) {
    for (const auto& [offset, length] : taps) {
      for (Index i = 0; i < length; ++i) rows_.push_back(offset + i);
    }
    rows_.resize(tiles_ * max_tile_rows);
  }

  /// The images must have been padded.
  void operator()(const Call& call, const T* images, const T* given_gradient, T* result) const {
    const T* gradient = in_whole_vectors(call, given_gradient);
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
    for (Index row = 0; row < filter_.size(0, 2) * groups_; ++row) {
      std::copy_n(call[sums_] + row * width_, columns_, result + row * columns_);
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
          for (int i = 0; i < max_tile_rows; ++i) tile.rows[i] = images + group * filter_[1] + rows_[row + i];
          tile.sums = sums + row * tile.stride + group * width_ + column;
          loop(tile);
          stop.after(block_pixels);
        }
      }
    }
  }

  Shape filter_;
  GemmRows pixels_;
  OuterLoops<T> loops_;
  Index groups_;
  Index columns_;  // of a group
  Index width_;    // those columns, padded to whole vectors
  Index panels_;   // of a group
  Index tiles_;
  Dims rows_;  // where in a patch each row of the filter is
  Scratch<T> widened_;
  Index size_;  // of the sums
  Scratch<T> sums_;
  PartialSums<T> partial_;
};

template <class T>
auto direct_filter_gradient(Binding& op, const Window& window) {
  const Shape filter = op.output_shape();
  const PaddedImages<T> padded(op, window);
  op.count_operations(2 * static_cast<double>(padded.pixels().count) * static_cast<double>(filter.size()));
  return [padded, images = ImageInput<T>(op, 0), gradient = ImageInput<T>(op, 2),
          product = FilterGradientGemm<T>(op, {filter.size(0, 2), filter[2], filter[3]}, window.channels,
                                          padded.pixels(), padded.taps(filter[2]))](const Call& call) {
    product(call, padded(call, images(call)), gradient(call), call.output<T>());
  };
}

template <class T>
Launch bind_filter_gradient(Binding& op, const Window& window) {
  if constexpr (std::same_as<T, float>) {
    if (Launch fast = bind_winograd_filter_gradient(op, window)) {
      // The transforms spread an infinity or a NaN over all nine taps, so such a gradient is computed again.
      return [fast = std::move(fast), direct = direct_filter_gradient<T>(op, window),
              size = op.output_shape().size()](const Call& call) {
        fast(call);
        if (!all_finite({call.output<float>(), static_cast<std::size_t>(size)})) direct(call);
      };
    }
  }
  return direct_filter_gradient<T>(op, window);
}

}  // namespace runnel::detail
