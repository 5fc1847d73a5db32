#pragma once

// What the GEMM driver knows of a microkernel, which is the innermost loop of a matrix product: it computes one tile of
// the result in registers. To add one, write its loops in detail/vector/ and list it in microkernels.inl there.

#include <runnel/core/dtype.hpp>
#include <runnel/detail/devices/cpu_features.hpp>
#include <runnel/detail/kernels/panel_packing.hpp>
#include <runnel/detail/kernels/prefetch.hpp>
#include <runnel/detail/kernels/vector_loops.hpp>

#include <array>
#include <optional>
#include <span>

namespace runnel {
class Call;
}  // namespace runnel

namespace runnel::detail {

/// A `GemmTypes` as a value.
struct GemmDTypes {
  DType input;
  DType weight;
  DType sum;
  DType result;

  bool operator==(const GemmDTypes&) const = default;
};

/// The types of a GEMM: of its left operand, of its right operand, in which it multiplies and adds, and of its result.
template <Element I, Element W = I, Element S = I, Element R = S>
struct GemmTypes {
  using Input = I;
  using Weight = W;
  using Sum = S;
  using Result = R;

  static constexpr GemmDTypes dtypes{dtype_of<I>, dtype_of<W>, dtype_of<S>, dtype_of<R>};
};

inline constexpr int max_tile_rows = 6;
inline constexpr int max_tile_vectors = 4;

/// A tile of under four rows adds its products in several chains, and on old processors so does any that is not full.
/// Among the counts of rows for which this is true, a row of a product has the same bits whatever the count.
constexpr bool has_only_tall_tiles(Index rows, InstructionSet instructions) {
  constexpr Index least_rows = 4;
  const bool is_old = instructions == InstructionSet::baseline || instructions == InstructionSet::sse4;
  return !is_old && rows >= least_rows * ((rows + max_tile_rows - 1) / max_tile_rows) && rows > 0;
}

/// A contiguous part of a row of a GEMM's left operand.
struct Segment {
  Index offset;
  Index length;
};

struct Rescaling;

/// One call of a microkernel: a few rows of the result, across panels of packed weights that lie one after another.
/// Strides and offsets count elements. A panel has a `PanelStrip` for each segment, so each segment starts a new group
/// of depth. The weights that fill up a segment's last group are zeros, but the rows must not be read there.
struct Tile {
  std::array<const void*, max_tile_rows> rows;
  std::span<const Segment> segments;
  const void* weights;
  Index panels;
  void* output;
  Index output_stride;
  bool accumulates;  // adds to what the output holds; never unless the result has the type of the sums
  EpilogueArgs epilogue;
  const float* dequantization;  // three numbers for each column, if the microkernel dequantises its weights
  // Hints, which a microkernel may ignore. The cursors expect to advance once for every four steps of depth.
  PrefetchCursor prefetch_weights;
  PrefetchCursor prefetch_rows;
  Index next_output;  // how far the next tile's output and residual lie from this one's; 0 if there is none
  // Only for a microkernel that `repeats_tiles`: it computes so many tiles, one below the other. The rows of each lie
  // `repeat_step` after those of the one before.
  Index repeats = 1;
  Index repeat_step = 0;
  // Only for a microkernel that `masks_columns`: the lanes of the last vector that lie past the end of the result's
  // rows.
  Index spare_lanes = 0;

  // Only for a microkernel on narrow types. `column` is the tile's first in that matrix of the batch.
  const Rescaling* rescaling = nullptr;
  const Call* call = nullptr;
  Index matrix = 0;
  Index column = 0;
};

using TileLoop = void (*)(const Tile&);

/// The largest tile of a microkernel.
struct TileShape {
  Index rows = 1;         // at most `max_tile_rows`
  Index lanes = 1;        // the columns of a vector of sums; a panel is padded to whole vectors
  Index vectors = 1;      // of a panel; at most `max_tile_vectors`, and `max_panel_columns` columns in all
  Index depth_group = 1;  // the steps of depth that lie side by side, for a dot-product instruction: 1, 2, 4, 8 or 16

  constexpr Index panel_columns() const { return lanes * vectors; }
};

struct Microkernel {
  /// All but the loops and the features.
  template <class Types, TileShape tile>
  static constexpr Microkernel of() {
    using Weight = typename Types::Weight;
    static_assert(tile.rows <= max_tile_rows && tile.vectors <= max_tile_vectors &&
                      tile.panel_columns() <= max_panel_columns && 16 % tile.depth_group == 0,
                  "The GEMM driver has no room for this tile. The comments of TileShape give the limits.");
    return {Types::dtypes, tile, tile.depth_group == 1 ? &pack_strip<Weight> : &pack_grouped_strip<Weight>,
            &unpack_strip<Weight>};
  }

  GemmDTypes types;
  TileShape tile;
  StripCopy pack;
  StripCopy unpack;
  /// `loops[r - 1][v - 1]` computes a tile of `r` rows whose panels have `v` vectors.
  std::array<std::array<TileLoop, max_tile_vectors>, max_tile_rows> loops{};
  CpuFeatures features{};       // what the processor must have
  Index multiply_add_cost = 2;  // in the unit of `Cost`
  bool repeats_tiles = false;
  bool masks_columns = false;
  bool takes_whole_depth = false;  // so that it is never asked to accumulate
};

/// For float32 and float64 products of so few columns that they would leave most of a vector empty.
template <class T>
Microkernel dot_microkernel(InstructionSet instructions);

/// The fastest microkernel of the compiled part that has these types and needs no other features, if there is one.
/// `Weight` is `types.weight`; a program links only the microkernels for the types of weight that it names.
template <class Weight>
std::optional<Microkernel> find_vector_microkernel(GemmDTypes types, CpuFeatures usable);

}  // namespace runnel::detail
