#pragma once

// Winograd's method within the planes of a volume. Across the planes the convolution stays direct: the points of
// consecutive planes lie side by side, so that a row of each point's GEMM spans as many planes as the filter does.

#include <runnel/detail/core/strided_copy.hpp>
#include <runnel/detail/kernels/bound_volume.hpp>
#include <runnel/detail/kernels/gemm.hpp>
#include <runnel/detail/kernels/slot_claims.hpp>
#include <runnel/detail/kernels/winograd_filter.hpp>
#include <runnel/detail/kernels/winograd_tiles.hpp>
#include <runnel/detail/ops/arithmetic.hpp>

#include <algorithm>
#include <atomic>
#include <optional>

namespace runnel::detail {

/// A float32 convolution by a constant filter of any depth and of 3x3 in a plane, with the node's epilogue.
class VolumeWinograd {
 public:
  /// None unless the plan is optimised, and it would be faster than the direct form.
  static std::optional<VolumeWinograd> bind(Binding& op, const BoundVolume& volume, const Shape& filter) {
    const Index side = allows_winograd(op) && op.can_pack(1, DType::float32) ? best_side(volume, filter) : 0;
    if (side == 0) return std::nullopt;
    VolumeWinograd convolution(op, volume, filter.back(), side);
    return convolution.has_finite_filter() ? std::optional(std::move(convolution)) : std::nullopt;
  }

  /// Convolves one volume, and writes from element `position` of `output` on. It gives up and returns false if it meets
  /// an infinity or a NaN, which the transforms would spread.
  bool operator()(const Call& call, const float* volume, float* output, Index position) const {
    std::atomic<bool> is_finite = true;
    const auto compute = [&](Index first, Index last, Index slot) {
      for (Index round = first; round < last && is_finite; ++round) {
        call.stop_check().now();
        compute_round({call, volume, output, position, is_finite}, round, slot);
      }
    };
    if (slots_ == 1) {
      compute(0, rounds_, 0);
      return is_finite;
    }
    const Cost cost{static_cast<double>(rounds_ * points_ * grid_.cells()) * grid_.cell_cost().operations /
                    static_cast<double>(slots_)};
    SlotClaims claims;
    call.parallel_for_unsliced(slots_, cost, [&](Index first, Index last) {
      const int slot = claims.claim();
      compute(first * rounds_ / slots_, last * rounds_ / slots_, slot);
      claims.release(slot);
    });
    return is_finite;
  }

 private:
  static constexpr Index most_planes = 32;
  static constexpr Index least_rounds_for_threads = 4;

  struct Operands {
    const Call& call;
    const float* volume;
    float* output;
    Index position;
    std::atomic<bool>& is_finite;
  };

  /// The cost is that of one tall image, whose pixels have the channels of all the planes under the filter.
  static Index best_side(const BoundVolume& volume, const Shape& filter) {
    const WindowAxis& z = volume.axes[0];
    if (z.stride != 1 || z.dilation != 1 || z.filter > most_planes || filter[3] != volume.channels) return 0;
    if (volume.channels < least_winograd_channels) return 0;
    Window image = volume.over_planes(1);
    image.channels *= z.filter;
    image.y.output *= z.output;
    return winograd_side(image, {filter[1], filter[2], image.channels, filter[4]});
  }

  [[gnu::cold]] VolumeWinograd(Binding& op, const BoundVolume& volume, Index outputs, Index side)
      : plane_(volume.over_planes(1)),
        z_(volume.axes[0]),
        outputs_(outputs),
        side_(side),
        points_(winograd_points(side)),
        tiling_(plane_, outputs, side),
        planes_(even_part(z_.output, most_planes)),
        input_planes_(planes_ + z_.filter - 1),
        tiles_(tiles_in_a_round()),
        tile_groups_(ceil_div(tiling_.count(), tiles_)),
        rounds_(tile_groups_ * ceil_div(z_.output, planes_)),
        slots_(rounds_ < least_rounds_for_threads ? 1 : std::min(rounds_, SlotClaims::max_slots / 2)),
        input_stride_(point_stride_for(tiles_ * input_planes_ * plane_.channels)),
        product_stride_(point_stride_for(tiles_ * planes_ * outputs)),
        loops_(vector_winograd(op.instruction_set(), side)),
        grid_(gemm_of_a_point(), best_microkernel<GemmTypes<float>>(op.instruction_set()), {}),
        epilogue_(internals(op).epilogue(), outputs),
        packed_(op.packed(1, DType::float32, detail::format("Winograd in planes {} {}", side, grid_.layout().key()),
                          [this](const Tensor& filter) { return transformed(filter); })),
        inputs_(op.scratch<float>(slots_ * points_ * input_stride_)),
        products_(op.scratch<float>(slots_ * points_ * product_stride_)) {}

  /// A round has enough rows to repay a pass over the weights, which takes longer if they do not stay in cache.
  Index tiles_in_a_round() const {
    constexpr Index cached_weights = Index{128} * 1024;
    const Index least_rows = points_ * z_.filter * plane_.channels * outputs_ <= cached_weights ? 24 : 48;
    return ceil_div(tiling_.count(), std::max<Index>(tiling_.count() / ceil_div(least_rows, planes_), 1));
  }

  GemmShape gemm_of_a_point() const {
    return {.rows = {.count = tiles_ * planes_,
                     .stride = plane_.channels,
                     .per_line = planes_,
                     .image_stride = input_planes_ * plane_.channels},
            .segments = {{0, z_.filter * plane_.channels}},
            .columns = outputs_,
            .output_stride = outputs_,
            .weights = {}};
  }

  Tensor transformed(const Tensor& filter) const {
    Tensor by_taps = Tensor::uninitialized(DType::float32, filter.shape());
    StridedCopy::transpose(DType::float32, {z_.filter, winograd_taps * winograd_taps, plane_.channels * outputs_},
                           {1, 0, 2})(filter.data(), by_taps.mutable_data());
    return transform_winograd_filter(by_taps.values<float>().data(), grid_.layout(), side_);
  }

  /// The point (1, 1) of a transformed filter is made from all nine taps, so it is finite only if they all are.
  bool has_finite_filter() const {
    const auto size = static_cast<std::size_t>(grid_.layout().size());
    return all_finite(packed_.values<float>().subspan((side_ + 3) * size, size));
  }

  /// Divides the loop among threads, unless the threads already have a round each.
  void share(const Call& call, Index count, double cost, RangeBody body) const {
    slots_ == 1 ? call.parallel_for(count, {cost}, body) : body(0, count);
  }

  void compute_round(const Operands& operands, Index round, Index slot) const {
    const Call& call = operands.call;
    const Index first_tile = round % tile_groups_ * tiles_;
    const Index first_plane = round / tile_groups_ * planes_;
    float* const inputs = call[inputs_] + slot * points_ * input_stride_;
    float* const products = call[products_] + slot * points_ * product_stride_;
    const double moving = 4 * Cost::of_moving_an_element * static_cast<double>(points_);
    share(call, tiles_ * input_planes_, moving * static_cast<double>(plane_.channels), [&](Index first, Index last) {
      for (Index i = first; i < last; ++i) {
        read_tile(operands.volume, first_tile + i / input_planes_, z_.origin(first_plane) + i % input_planes_,
                  inputs + i * plane_.channels);
      }
    });
    multiply(call, inputs, products);
    share(call, tiles_ * planes_, moving * static_cast<double>(outputs_), [&](Index first, Index last) {
      for (Index i = first; i < last; ++i) {
        write_tile(operands, first_tile + i / planes_, first_plane + i % planes_, products + i * outputs_);
      }
    });
  }

  /// All rounds are of one size, so the last ones may reach past the tiles or the planes. That reads as padding.
  void read_tile(const float* volume, Index tile, Index z, float* points) const {
    if (tile >= tiling_.count() || z < 0 || z >= z_.input) {
      for (Index point = 0; point < points_; ++point)
        std::fill_n(points + point * input_stride_, plane_.channels, 0.0F);
      return;
    }
    WinogradSquare square;
    square.to = points;
    square.stride = input_stride_;
    tiling_.find_inputs(volume + z * plane_.y.input * plane_.x.input * plane_.channels, tiling_.corner_of(tile),
                        square);
    loops_.input(square);
  }

  void multiply(const Call& call, const float* inputs, float* products) const {
    const std::span<const float> weights = packed_.values<float>();
    const auto multiply_cells = [&](Index first, Index last) {
      for_each_batch({first, last}, grid_.cells(), [&](Index point, IndexRange cells) {
        grid_.multiply(
            {call, bytes_at(inputs + point * input_stride_), bytes_at(&weights[point * grid_.layout().size()]),
             bytes_at(weights.data() + weights.size()), bytes_at(products + point * product_stride_), 0, 0},
            cells);
      });
    };
    const Index count = points_ * grid_.cells();
    slots_ == 1 ? call.parallel_for_unsliced(count, grid_.cell_cost(), multiply_cells) : multiply_cells(0, count);
  }

  void write_tile(const Operands& operands, Index tile, Index z, const float* points) const {
    if (tile >= tiling_.count() || z >= z_.output) return;
    // An infinity or a NaN among a tile's inputs reaches every output channel of some point.
    float first_channels = 0;
    for (Index point = 0; point < points_; ++point) first_channels += points[point * product_stride_];
    if (!detail::is_finite(first_channels)) operands.is_finite = false;

    const auto [image, y, x] = tiling_.corner_of(tile);
    const Index line_stride = plane_.x.output * outputs_;
    const Index position = operands.position + (z * plane_.y.output + y) * line_stride + x * outputs_;
    const Index height = std::min(side_, plane_.y.output - y);
    const Index width = std::min(side_, plane_.x.output - x);
    float* const corner = operands.output + position;
    loops_.output({points, product_stride_, outputs_, corner, outputs_, line_stride, height, width,
                   epilogue_.at(operands.call, 0, position)});
    epilogue_.map(operands.call, corner, position, height, width * outputs_, line_stride);
  }

  Window plane_;
  WindowAxis z_;
  Index outputs_;
  Index side_;
  Index points_;
  WinogradTiles tiling_;
  // A round transforms, multiplies and transforms back so many tiles, in each of so many planes of the output.
  Index planes_;
  Index input_planes_;
  Index tiles_;
  Index tile_groups_;
  Index rounds_;
  Index slots_;  // parts of the scratch memory, one for each round that may be running
  Index input_stride_;
  Index product_stride_;
  WinogradLoops loops_;
  TileGrid grid_;
  BoundEpilogue<float> epilogue_;
  Tensor packed_;            // a matrix for each point
  Scratch<float> inputs_;    // [slot][point][tile][plane][channel]
  Scratch<float> products_;  // [slot][point][tile][plane][output]
};

}  // namespace runnel::detail
