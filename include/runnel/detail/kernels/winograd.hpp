#pragma once

// A tile of the input and the filter are both turned into their values at a few points. There a convolution is one
// GEMM for each point, whose results are turned back into a tile of the output.

#include <runnel/detail/kernels/gemm.hpp>
#include <runnel/detail/kernels/slot_claims.hpp>
#include <runnel/detail/kernels/tile_grid.hpp>
#include <runnel/detail/kernels/winograd_filter.hpp>
#include <runnel/detail/kernels/winograd_tiles.hpp>
#include <runnel/detail/ops/arithmetic.hpp>
#include <runnel/kernels/binding.hpp>

#include <algorithm>
#include <bit>
#include <numeric>
#include <optional>
#include <vector>

namespace runnel::detail {

/// A float32 3x3 convolution by Winograd's minimal filtering, with the node's epilogue.
class WinogradConvolution {
 public:
  /// None unless the plan is optimised, and it would be faster than the direct form. If it `flips`, the filter is input
  /// 1 rotated by 180 degrees, with its input and output channels swapped. If there are `pieces`, they are the inputs
  /// that would give the image if they were joined along the channels. Each needs `least_winograd_channels`, and the
  /// first is passed as the image.
  static std::optional<WinogradConvolution> bind(Binding& op, const Window& window, const Shape& filter,
                                                 bool flips = false, const Dims& pieces = {}) {
    const Index side = allows_winograd(op) && window.batch > 0 ? winograd_side(window, filter) : 0;
    if (side == 0) return std::nullopt;
    WinogradConvolution convolution(op, window, filter[3], side, flips,
                                    best_microkernel<GemmTypes<float>>(op.instruction_set()));
    convolution.find_pieces(op, pieces);
    return convolution.is_worthwhile_ ? std::optional(std::move(convolution)) : std::nullopt;
  }

  /// With many tiles, each thread takes whole rounds, and their points never leave its cache. With few, the threads
  /// share each part of the one round, and each reads only its own part of the weights.
  void operator()(const Call& call, const float* images, float* output) const {
    if (!packed_) transform_filter(call);
    const bool has_finite_filter = packed_ || is_finite_filter(call[weights_]);
    if (rounds_ == 1) return compute_round(call, images, output, 0, 0, has_finite_filter);
    const Cost cost{static_cast<double>(rounds_ * points_ * grid_.cells()) * grid_.cell_cost().operations /
                    static_cast<double>(slots_)};
    SlotClaims claims;
    call.parallel_for_unsliced(slots_, cost, [&](Index first, Index last) {
      const int slot = claims.claim();
      for (Index round = first * rounds_ / slots_; round < last * rounds_ / slots_; ++round) {
        call.stop_check().now();
        compute_round(call, images, output, round * round_, slot, has_finite_filter);
      }
      claims.release(slot);
    });
  }

 private:
  static constexpr Index max_slots = SlotClaims::max_slots / 2;

  /// Some of the channels of the image, which lie in a tensor of their own.
  struct Piece {
    int input;
    Index first_channel;
    WinogradTiles tiling;

    const float* images(const Call& call, const float* first) const {
      return first_channel == 0 ? first : call.input<float>(input);
    }
  };

  [[gnu::cold]] WinogradConvolution(Binding& op, const Window& window, Index outputs, Index side, bool flips,
                                    const Microkernel& kernel)
      : window_(window),
        outputs_(outputs),
        pitch_(output_pitch(op, outputs)),
        side_(side),
        points_(winograd_points(side)),
        flips_(flips),
        tiling_(window, outputs, side),
        tiles_(tiling_.count()),
        round_(tiles_in_a_round()),
        rounds_(ceil_div(tiles_, round_)),
        slots_(std::min(rounds_, max_slots)),
        loops_(vector_winograd(op.instruction_set(), side)),
        grid_(gemm_of(round_), kernel, {}),
        last_grid_(gemm_of((tiles_ - 1) % round_ + 1), kernel, {}),
        epilogue_loop_(vector_epilogue(op.instruction_set())),
        epilogue_(internals(op).epilogue(), outputs) {
    if (!flips) {
      packed_ = op.packed(1, DType::float32, detail::format("Winograd {} {}", side, grid_.layout().key()),
                          [this](const Tensor& filter) {
                            return transform_winograd_filter(filter.values<float>().data(), grid_.layout(), side_);
                          });
    }
    // A constant filter with an infinity or a NaN is left to the direct form.
    is_worthwhile_ = packed_ ? is_finite_filter(packed_.values<float>().data()) : tiles_ >= least_tiles_for_a_filter;
    if (!is_worthwhile_) return;
    if (!packed_) {
      taps_ = op.scratch<float>(winograd_taps * winograd_taps * matrix_stride());
      weights_ = op.scratch<float>(points_ * matrix_stride());
    }
    inputs_ = op.scratch<float>(slots_ * points_ * point_stride(window.channels));
    products_ = op.scratch<float>(slots_ * points_ * point_stride(outputs));
    op.count_operations(2 * static_cast<double>(op.output_shape().size()) *
                        static_cast<double>(winograd_taps * winograd_taps * window.channels));
  }

  [[gnu::cold]] void find_pieces(const Binding& op, const Dims& inputs) {
    if (inputs.empty()) pieces_.push_back({0, 0, tiling_});
    Window window = window_;
    Index channel = 0;
    for (const Index input : inputs) {
      window.channels = op.shape(static_cast<int>(input)).back();
      pieces_.push_back({static_cast<int>(input), channel, WinogradTiles(window, outputs_, side_)});
      channel += window.channels;
    }
  }

  Index matrix_stride() const { return packed_ ? grid_.layout().size() : point_stride_for(grid_.layout().size()); }

  /// The point (1, 1) of a transformed filter is made from all nine taps, so it is finite only if they all are.
  bool is_finite_filter(const float* weights) const {
    return all_finite({weights + (side_ + 3) * matrix_stride(), static_cast<std::size_t>(grid_.layout().size())});
  }

  /// Packs a matrix for each tap, and from those computes a matrix for each point.
  void transform_filter(const Call& call) const {
    constexpr Index taps = winograd_taps * winograd_taps;
    const PanelLayout& layout = grid_.layout();
    const GemmWeights strides = flips_ ? GemmWeights{1, 1, window_.channels} : GemmWeights{1, outputs_, 1};
    const auto moving = [](Index elements) { return Cost{Cost::of_moving_an_element * static_cast<double>(elements)}; };
    call.parallel_for(taps, moving(2 * layout.size()), [&](Index first, Index last) {
      for (Index tap = first; tap < last; ++tap) {
        layout.pack(call.input<float>(1) + (flips_ ? taps - 1 - tap : tap) * window_.channels * outputs_, strides,
                    {0, layout.panels()}, call[taps_] + tap * matrix_stride());
      }
    });
    const Index width = layout.size() / layout.packed_depth();
    call.parallel_for(layout.packed_depth(), moving((taps + points_) * width), [&](Index first, Index last) {
      WinogradSquare square{{}, (last - first) * width, call[weights_] + first * width, matrix_stride()};
      for (Index tap = 0; tap < taps; ++tap) square.from[tap] = call[taps_] + tap * matrix_stride() + first * width;
      loops_.filter(square);
    });
  }

  /// A round has few enough tiles for their points to stay in cache, but enough to repay a pass over the weights.
  Index tiles_in_a_round() const {
    constexpr Index least_tiles = Index{4} * max_tile_rows;
    constexpr Index least_rounds = 4;
    // With few channels, the product for one point is short, and needs more tiles to repay its start.
    constexpr Index least_elements = Index{48} * 1024;
    const Index wanted = std::min(least_elements / (points_ * (window_.channels + outputs_)), tiles_ / least_rounds);
    const auto rounds =
        static_cast<Index>(std::bit_floor(static_cast<std::size_t>(tiles_ / std::max(wanted, least_tiles))));
    return rounds < least_rounds ? tiles_ : ceil_div(tiles_, rounds);
  }

  /// Divides the loop among threads, unless the threads already have a round each.
  void for_ranges(const Call& call, Index count, Cost cost, RangeBody body) const {
    rounds_ == 1 ? call.parallel_for(count, cost, body) : body(0, count);
  }

  void compute_round(const Call& call, const float* images, float* output, Index start, Index slot,
                     bool has_finite_filter) const {
    const auto moving = [&](Index channels) {
      return Cost{4 * Cost::of_moving_an_element * static_cast<double>(points_ * channels)};
    };
    float* const inputs = call[inputs_] + slot * points_ * point_stride(window_.channels);
    float* const products = call[products_] + slot * points_ * point_stride(outputs_);
    const Index count = std::min(round_, tiles_ - start);
    for_ranges(call, count, moving(window_.channels), [&](Index first, Index last) {
      WinogradTiles::Corner corner = tiling_.corner_of(start + first);
      for (Index i = first; i < last; ++i, tiling_.advance(corner))
        read_tile(call, images, corner, inputs + i * window_.channels);
    });
    multiply(call, count == round_ ? grid_ : last_grid_, inputs, products);
    for_ranges(call, count, moving(outputs_), [&](Index first, Index last) {
      WinogradTiles::Corner corner = tiling_.corner_of(start + first);
      for (Index i = first; i < last; ++i, tiling_.advance(corner)) {
        float* const points = products + i * outputs_;
        if (has_finite_filter && had_finite_inputs(points)) {
          write_tile(call, points, corner, output);
        } else {
          write_tile_directly(call, images, corner, points, output);
        }
      }
    });
  }

  Index point_stride(Index channels) const { return point_stride_for(round_ * channels); }

  GemmShape gemm_of(Index tiles) const {
    return {.rows = {tiles, window_.channels},
            .segments = {{0, window_.channels}},
            .columns = outputs_,
            .output_stride = outputs_,
            .weights = {}};
  }

  void read_tile(const Call& call, const float* images, const WinogradTiles::Corner& corner, float* points) const {
    WinogradSquare square;
    square.stride = point_stride(window_.channels);
    for (const Piece& piece : pieces_) {
      square.to = points + piece.first_channel;
      piece.tiling.find_inputs(piece.images(call, images), corner, square);
      loops_.input(square);
    }
  }

  void multiply(const Call& call, const TileGrid& grid, const float* inputs, float* products) const {
    const float* weights = packed_ ? packed_.values<float>().data() : call[weights_];
    const Index size = matrix_stride();
    const Index inputs_stride = point_stride(window_.channels);
    const Index products_stride = point_stride(outputs_);
    const auto operands = [&](Index point) -> TileGrid::Operands {
      return {call,
              bytes_at(inputs + point * inputs_stride),
              bytes_at(weights + point * size),
              bytes_at(weights + points_ * size),
              bytes_at(products + point * products_stride),
              0,
              0};
    };
    if (rounds_ > 1) {
      for (Index point = 0; point < points_; ++point) grid.multiply(operands(point));
      return;
    }
    call.parallel_for_unsliced(points_ * grid.cells(), grid.cell_cost(), [&](Index first, Index last) {
      for_each_batch({first, last}, grid.cells(),
                     [&](Index point, IndexRange cells) { grid.multiply(operands(point), cells); });
    });
  }

  void write_tile(const Call& call, const float* points, const WinogradTiles::Corner& corner, float* output) const {
    const Index line_stride = window_.x.output * pitch_;
    const Index position = (corner.image * window_.y.output + corner.y) * line_stride + corner.x * pitch_;
    const WinogradOutput tile{.points = points,
                              .point_stride = point_stride(outputs_),
                              .channels = outputs_,
                              .output = output + position,
                              .pixel_stride = pitch_,
                              .line_stride = line_stride,
                              .height = std::min(side_, window_.y.output - corner.y),
                              .width = std::min(side_, window_.x.output - corner.x),
                              .epilogue = epilogue_.at(call, 0, position)};
    loops_.output(tile);
    if (pitch_ == outputs_)
      return epilogue_.map(call, tile.output, position, tile.height, tile.width * outputs_, line_stride);
    for (Index y = 0; y < tile.height; ++y) {
      epilogue_.map(call, tile.output + y * line_stride, position + y * line_stride, tile.width, outputs_, pitch_);
    }
  }

  /// An infinity or a NaN among a tile's inputs reaches every output channel of some point, so it is enough to look at
  /// one channel.
  bool had_finite_inputs(const float* points) const {
    const Index stride = point_stride(outputs_);
    float sum = 0;
    for (Index point = 0; point < points_; point += 4, points += 4 * stride) {
      sum += (points[0] + points[stride]) + (points[2 * stride] + points[3 * stride]);
    }
    return detail::is_finite(sum);
  }

  /// The transforms would spread an infinity or a NaN over the whole tile, and turn the one into the other. So such a
  /// tile is computed tap by tap, a pixel at a time in `sums`.
  [[gnu::noinline]] void write_tile_directly(const Call& call, const float* images, const WinogradTiles::Corner& corner,
                                             float* sums, float* output) const {
    const float* filter = call.input<float>(1);
    WinogradSquare inputs;
    for (Index y = 0; y < std::min(side_, window_.y.output - corner.y); ++y) {
      for (Index x = 0; x < std::min(side_, window_.x.output - corner.x); ++x) {
        std::fill_n(sums, outputs_, 0.0F);
        for (const Piece& piece : pieces_) {
          piece.tiling.find_inputs(piece.images(call, images), corner, inputs);
          for (Index tap = 0; tap < winograd_taps * winograd_taps; ++tap) {
            add_tap(inputs.from[(y + tap / winograd_taps) * (side_ + 2) + x + tap % winograd_taps], inputs.channels,
                    filter + piece.first_channel * outputs_, tap, sums);
          }
        }
        const Index position =
            ((corner.image * window_.y.output + corner.y + y) * window_.x.output + corner.x + x) * pitch_;
        epilogue_loop_(epilogue_.at(call, 0, position), sums, 1, outputs_);
        std::copy_n(sums, outputs_, output + position);
        epilogue_.map(call, output + position, position, 1, outputs_, outputs_);
        call.stop_check().now();
      }
    }
  }

  /// A filter that is flipped has an image of one piece.
  void add_tap(const float* pixel, Index channels, const float* filter, Index tap, float* sums) const {
    const float* matrix =
        filter + (flips_ ? winograd_taps * winograd_taps - 1 - tap : tap) * window_.channels * outputs_;
    if (flips_) {
      for (Index k = 0; k < outputs_; ++k)
        sums[k] += std::transform_reduce(pixel, pixel + channels, matrix + k * channels, 0.0F);
      return;
    }
    for (Index c = 0; c < channels; ++c, matrix += outputs_) {
      std::transform(sums, sums + outputs_, matrix, sums,
                     [x = pixel[c]](float sum, float weight) { return sum + x * weight; });
    }
  }

  Window window_;
  Index outputs_;
  Index pitch_;  // from one pixel of the output to the next
  Index side_;
  Index points_;
  bool flips_;
  WinogradTiles tiling_;
  std::vector<Piece> pieces_;
  Index tiles_;
  Index round_;  // so many tiles are transformed, multiplied and transformed back before the next
  Index rounds_;
  Index slots_;  // parts of the scratch memory, one for each round that may be running
  WinogradLoops loops_;
  TileGrid grid_;
  TileGrid last_grid_;
  EpilogueLoop epilogue_loop_;
  BoundEpilogue<float> epilogue_;
  bool is_worthwhile_ = false;
  Tensor packed_;            // a matrix for each point, if the filter is constant
  Scratch<float> weights_;   // the same, if the filter changes
  Scratch<float> taps_;      // a matrix for each tap, from which those are made
  Scratch<float> inputs_;    // [slot][point][tile][channel]
  Scratch<float> products_;  // [slot][point][tile][output]
};

}  // namespace runnel::detail
