// A tile of the input and the filter are both turned into their values at a few points. There a convolution is one
// matrix product for each point, whose results are turned back into a tile of the output.

#include <runnel/kernels/cpu/winograd.hpp>

#include "slot_claims.hpp"
#include "tile_grid.hpp"
#include "winograd_filter.hpp"

#include <algorithm>
#include <bit>
#include <vector>

namespace runnel::detail {
namespace {

/// The side of the tiles that should be fastest, or 0 for the direct form. The batch plays no part, so that a new one
/// never needs other weights.
Index winograd_side(const Window& window, const Shape& filter) {
  const auto fits = [](const WindowAxis& axis) {
    return axis.filter == winograd_taps && axis.stride == 1 && axis.dilation == 1;
  };
  if (!fits(window.y) || !fits(window.x) || filter[2] != window.channels) return 0;
  if (std::min(filter[2], filter[3]) < least_winograd_channels) return 0;
  // Transforming a large filter for so few pixels takes longer than dozens of runs would save.
  if (window.y.output * window.x.output < 64 && filter[2] * filter[3] > Index{256} * 256) return 0;
  // Times are in multiply-adds, for one pair of channels.
  constexpr double streaming_a_weight = 13;
  constexpr double transforming_a_point = 24;
  constexpr double least_gain = 1.2;
  const auto products = [&](Index rows) { return std::max(static_cast<double>(rows), streaming_a_weight); };
  const double transforms =
      transforming_a_point * (1 / static_cast<double>(filter[2]) + 1 / static_cast<double>(filter[3]));
  double least = winograd_taps * winograd_taps * products(window.y.output * window.x.output) / least_gain;
  Index best = 0;
  for (const Index side : {2, 4}) {
    const Index tiles = ceil_div(window.y.output, side) * ceil_div(window.x.output, side);
    const double time =
        static_cast<double>(winograd_points(side)) * (products(tiles) + transforms * static_cast<double>(tiles));
    if (time >= least) continue;
    least = time / least_gain;
    best = side;
  }
  return best;
}

}  // namespace

class WinogradConvolution::Engine {
 public:
  Engine(Binding& op, const Window& window, Index outputs, Index side)
      : window_(window),
        outputs_(outputs),
        side_(side),
        points_(winograd_points(side)),
        tiles_across_(ceil_div(window.x.output, side)),
        tiles_down_(ceil_div(window.y.output, side)),
        tiles_(window.batch * tiles_down_ * tiles_across_),
        round_(tiles_in_a_round()),
        rounds_(ceil_div(tiles_, round_)),
        slots_(std::min(rounds_, max_slots)),
        loops_(vector_winograd(op.instruction_set(), side)),
        grid_(product_of(round_), op.instruction_set(), {}),
        last_grid_(product_of((tiles_ - 1) % round_ + 1), op.instruction_set(), {}),
        epilogue_(op.epilogue()),
        zeros_(window.channels),
        weights_(op.packed(1, detail::format("winograd {}", Dims{side, window.channels, outputs}),
                           [this](const Tensor& filter) {
                             return pack_winograd_filter(filter.values<float>().data(), grid_.layout(), side_);
                           })) {
    if (!weights_) return;
    op.leave_unread(1);
    inputs_ = op.scratch<float>(slots_ * points_ * point_stride(window.channels));
    products_ = op.scratch<float>(slots_ * points_ * point_stride(outputs));
    op.count_operations(2 * static_cast<double>(op.output_shape().size()) *
                        static_cast<double>(op.shape(1).size(0, 3)));
  }

  bool has_weights() const { return weights_ != nullptr; }

  /// With many tiles, each thread takes whole rounds, and their points never leave its cache. With few, the threads
  /// share each part of the one round, and each reads only its own part of the weights.
  void operator()(const Call& call, const float* images, float* output) const {
    if (rounds_ == 1) return compute_round(call, images, output, 0, 0);
    const Cost cost{static_cast<double>(rounds_ * points_ * grid_.cells()) * grid_.cell_cost().operations /
                    static_cast<double>(slots_)};
    SlotClaims claims;
    call.parallel_for(slots_, cost, [&](Index first, Index last) {
      const int slot = claims.claim();
      for (Index round = first * rounds_ / slots_; round < last * rounds_ / slots_; ++round) {
        compute_round(call, images, output, round * round_, slot);
      }
      claims.release(slot);
    });
  }

 private:
  static constexpr Index max_slots = SlotClaims::max_slots / 2;

  struct Corner {
    Index image;
    Index y;
    Index x;
  };

  /// Few enough to stay in cache, but enough to repay a pass over the weights.
  Index tiles_in_a_round() const {
    constexpr Index least_tiles = Index{4} * max_tile_rows;
    constexpr Index least_rounds = 4;
    const auto rounds = static_cast<Index>(std::bit_floor(static_cast<std::size_t>(tiles_ / least_tiles)));
    return rounds < least_rounds ? tiles_ : ceil_div(tiles_, rounds);
  }

  void divide(const Call& call, Index count, Cost cost, RangeBody body) const {
    rounds_ == 1 ? call.parallel_for(count, cost, body) : body(0, count);
  }

  void compute_round(const Call& call, const float* images, float* output, Index start, Index slot) const {
    const auto moving = [&](Index channels) {
      return Cost{4 * Cost::of_moving_an_element * static_cast<double>(points_ * channels)};
    };
    float* const inputs = call[inputs_] + slot * points_ * point_stride(window_.channels);
    float* const products = call[products_] + slot * points_ * point_stride(outputs_);
    const Index count = std::min(round_, tiles_ - start);
    divide(call, count, moving(window_.channels), [&](Index first, Index last) {
      for (Index i = first; i < last; ++i) read_tile(images, start + i, inputs + i * window_.channels);
    });
    multiply(call, count == round_ ? grid_ : last_grid_, inputs, products);
    divide(call, count, moving(outputs_), [&](Index first, Index last) {
      for (Index i = first; i < last; ++i) write_tile(call, products + i * outputs_, start + i, output);
    });
  }

  /// An odd number of cache lines, so that the points of a tile do not compete for one set.
  Index point_stride(Index channels) const {
    constexpr Index line = Buffer::alignment / sizeof(float);
    return (ceil_div(round_ * channels, line) | 1) * line;
  }

  ProductShape product_of(Index tiles) const {
    return {.rows = {tiles, window_.channels},
            .segments = {{0, window_.channels}},
            .columns = outputs_,
            .output_stride = outputs_,
            .weights = {}};
  }

  Corner corner_of(Index tile) const {
    const Index line = tile / tiles_across_;
    return {line / tiles_down_, line % tiles_down_ * side_, tile % tiles_across_ * side_};
  }

  void read_tile(const float* images, Index index, float* points) const {
    const Corner corner = corner_of(index);
    const WindowAxis& down = window_.y;
    const WindowAxis& across = window_.x;
    WinogradInput tile;
    tile.channels = window_.channels;
    tile.points = points;
    tile.point_stride = point_stride(window_.channels);
    auto* pixel = tile.pixels.data();
    for (Index y = down.origin(corner.y); y < down.origin(corner.y) + side_ + 2; ++y) {
      for (Index x = across.origin(corner.x); x < across.origin(corner.x) + side_ + 2; ++x) {
        const bool inside = y >= 0 && y < down.input && x >= 0 && x < across.input;
        *pixel++ =
            inside ? images + ((corner.image * down.input + y) * across.input + x) * tile.channels : zeros_.data();
      }
    }
    loops_.input(tile);
  }

  void multiply(const Call& call, const TileGrid<float>& grid, const float* inputs, float* products) const {
    const float* weights = elements_of<float>(*weights_);
    const Index size = grid.layout().size();
    divide(call, points_ * grid.cells(), grid.cell_cost(), [&](Index first, Index last) {
      for_each_batch({first, last}, grid.cells(), [&](Index point, IndexRange cells) {
        grid.multiply({call, inputs + point * point_stride(window_.channels), weights + point * size,
                       weights + points_ * size, products + point * point_stride(outputs_), 0, 0},
                      cells);
      });
    });
  }

  void write_tile(const Call& call, const float* points, Index index, float* output) const {
    const Corner corner = corner_of(index);
    const Index line_stride = window_.x.output * outputs_;
    const Index position = (corner.image * window_.y.output + corner.y) * line_stride + corner.x * outputs_;
    const WinogradOutput tile{.points = points,
                              .point_stride = point_stride(outputs_),
                              .channels = outputs_,
                              .output = output + position,
                              .line_stride = line_stride,
                              .height = std::min(side_, window_.y.output - corner.y),
                              .width = std::min(side_, window_.x.output - corner.x),
                              .finish = epilogue_.at(call, 0, position)};
    loops_.output(tile);
    epilogue_.map(call, tile.output, position, tile.height, tile.width * outputs_, line_stride);
  }

  Window window_;
  Index outputs_;
  Index side_;
  Index points_;
  Index tiles_across_;
  Index tiles_down_;
  Index tiles_;
  Index round_;  // so many tiles are transformed, multiplied and transformed back before the next
  Index rounds_;
  Index slots_;  // of scratch, one for each round that may be running
  WinogradLoops loops_;
  TileGrid<float> grid_;
  TileGrid<float> last_grid_;
  BoundEpilogue<float> epilogue_;
  std::vector<float> zeros_;               // a pixel of padding
  std::shared_ptr<const Buffer> weights_;  // a packed matrix for each point
  Scratch<float> inputs_;                  // [slot][point][tile][channel]
  Scratch<float> products_;                // likewise
};

std::optional<WinogradConvolution> WinogradConvolution::bind(Binding& op, const Window& window, const Shape& filter) {
  const Index side = op.optimizes() ? winograd_side(window, filter) : 0;
  if (side == 0) return std::nullopt;
  auto engine = std::make_shared<const Engine>(op, window, filter[3], side);
  if (!engine->has_weights()) return std::nullopt;
  return WinogradConvolution(std::move(engine));
}

void WinogradConvolution::operator()(const Call& call, const float* images, float* output) const {
  (*engine_)(call, images, output);
}

}  // namespace runnel::detail
