#pragma once

// The gradient of a filter by Winograd's F(4x4, 3x3). At each point, it is the transposed tiles of the input
// times those of the output's gradient. Only the sum over all tiles is turned into taps.

#include <runnel/detail/kernels/channels_last.hpp>
#include <runnel/detail/kernels/gemm_walks.hpp>
#include <runnel/detail/kernels/gradient_loops.hpp>
#include <runnel/detail/kernels/partial_sums.hpp>
#include <runnel/detail/kernels/slot_claims.hpp>
#include <runnel/detail/kernels/winograd_tiles.hpp>

#include <algorithm>
#include <vector>

namespace runnel::detail {

class WinogradFilterGradient {
 public:
  static constexpr Index side = 4;

  WinogradFilterGradient(Binding& op, const Window& window)
      : channels_(window.channels),
        outputs_(op.output_shape()[3]),
        images_(op, 0),
        gradient_(op, 2),
        tiling_(window, outputs_, side),
        read_input_(vector_winograd(op.instruction_set(), side).input),
        transforms_(vector_winograd_gradient(op.instruction_set())),
        loops_(vector_outer_tiles<float>(op.instruction_set())),
        sums_stride_(point_stride_for(round_up<Index>(channels_, max_tile_rows) * outputs_)),
        partial_(op, stays_in_cache() ? std::clamp<Index>(tiling_.count() / 128, 1, 8) : 1, op.output_shape().size()),
        round_(even_part(ceil_div(tiling_.count(), partial_.parts()), stays_in_cache() ? 32 : 192)),
        input_stride_(point_stride_for(round_ * channels_)),
        gradient_stride_(point_stride_for(round_ * outputs_)),
        slots_(op.scratch<float>(partial_.parts() * slot_size())) {
    for (Index tile = 0; tile < round_; ++tile) steps_.push_back(tile * channels_);
  }

  /// Threads take parts of the tiles if the sums are small, and else share each stage of the work.
  void operator()(const Call& call) const {
    const float* images = images_(call);
    const float* gradient = gradient_(call);
    const Cost cost{2 * static_cast<double>(tiling_.count() * points * channels_ * outputs_)};
    SlotClaims claims;
    partial_(call, tiling_.count(), cost, [&](Index first, Index last, float* filter) {
      const int number = claims.claim();
      float* const sums = call[slots_] + number * slot_size();
      const Slot slot{sums, sums + points * sums_stride_, sums + points * (sums_stride_ + input_stride_)};
      for (Index start = first; start < last; start += round_) {
        call.stop_check().now();
        const Index count = std::min(round_, last - start);
        read_tiles(call, images, gradient, {start, start + count}, slot);
        for_items(call, points, 2 * count * channels_ * outputs_, [&](Index point) {
          if (start == first) std::fill_n(sums + point * sums_stride_, sums_stride_, 0.0F);
          multiply(slot, point, count);
        });
      }
      for_items(call, channels_, transforming * outputs_, [&](Index channel) { write_taps(sums, channel, filter); });
      claims.release(number);
    });
  }

 private:
  static constexpr Index points = max_winograd_points;
  static constexpr auto transforming =
      static_cast<Index>(4 * Cost::of_moving_an_element) * points;  // the cost of one channel

  struct Slot {
    float* sums;      // [point][channel][output]
    float* inputs;    // [point][tile][channel]
    float* gradient;  // [point][tile][output]
  };

  bool stays_in_cache() const { return channels_ * outputs_ <= Index{64} * 64; }
  Index slot_size() const { return points * (sums_stride_ + input_stride_ + gradient_stride_); }

  /// Divides the loop among threads, unless the threads already have a part of the tiles each.
  void for_items(const Call& call, Index count, Index cost, FunctionRef<void(Index)> item) const {
    const auto range = [&](Index first, Index last) {
      for (Index i = first; i < last; ++i) item(i);
    };
    partial_.parts() == 1 ? call.parallel_for(count, {static_cast<double>(cost)}, range) : range(0, count);
  }

  void read_tiles(const Call& call, const float* images, const float* gradient, IndexRange tiles, Slot slot) const {
    for_items(call, tiles.size(), transforming * (channels_ + outputs_), [&](Index i) {
      WinogradSquare square;
      square.to = slot.inputs + i * channels_;
      square.stride = input_stride_;
      tiling_.find_inputs(images, tiling_.corner_of(tiles.first + i), square);
      read_input_(square);
      square.to = slot.gradient + i * outputs_;
      square.stride = gradient_stride_;
      tiling_.find_outputs(gradient, tiles.first + i, square);
      transforms_.gradient(square);
    });
  }

  void multiply(Slot slot, Index point, Index tiles) const {
    OuterTile<float> tile{};
    tile.steps = std::span(steps_).first(tiles);
    tile.stride = outputs_;
    const float* inputs = slot.inputs + point * input_stride_;
    for (Index column = 0; column < outputs_; column += loops_.panel_columns()) {
      tile.right = slot.gradient + point * gradient_stride_ + column;
      const auto loop = loops_.for_columns(outputs_ - column);
      for (Index row = 0; row < channels_; row += max_tile_rows) {
        for (int i = 0; i < max_tile_rows; ++i) tile.rows[i] = inputs + std::min(row + i, channels_ - 1);
        tile.sums = slot.sums + point * sums_stride_ + row * outputs_ + column;
        loop(tile);
      }
    }
  }

  void write_taps(const float* sums, Index channel, float* filter) const {
    WinogradSquare square{{}, outputs_, nullptr, channels_ * outputs_};
    square.to = filter + channel * outputs_;
    for (Index point = 0; point < points; ++point)
      square.from[point] = sums + point * sums_stride_ + channel * outputs_;
    transforms_.taps(square);
  }

  Index channels_;
  Index outputs_;
  ImageInput<float> images_;
  ImageInput<float> gradient_;
  WinogradTiles tiling_;
  WinogradSquareLoop read_input_;
  WinogradGradientLoops transforms_;
  OuterLoops<float> loops_;
  Index sums_stride_;
  PartialSums<float> partial_;
  Index round_;  // so many tiles are transformed and multiplied before the next
  Index input_stride_;
  Index gradient_stride_;
  Scratch<float> slots_;  // one for each part that may be running
  Dims steps_;
};

/// For float32. Empty unless the plan is optimised, and it would be faster than the direct form.
inline Launch bind_winograd_filter_gradient(Binding& op, const Window& window) {
  const Shape filter = op.output_shape();
  const bool suits = op.optimizes() && winograd_side(window, filter) == WinogradFilterGradient::side &&
                     filter[3] % least_winograd_channels == 0 &&
                     WinogradTiles(window, filter[3], WinogradFilterGradient::side).count() >= least_tiles_for_a_filter;
  return suits ? Launch(WinogradFilterGradient(op, window)) : Launch();
}

}  // namespace runnel::detail
