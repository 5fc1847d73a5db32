#pragma once

// The microkernel for any types and any processor. It adds in the order of a plain loop, and integers wrap around.

#include <runnel/detail/kernels/microkernel.hpp>
#include <runnel/detail/ops/arithmetic.hpp>
#include <runnel/ops/cast.hpp>

#include <algorithm>
#include <array>
#include <concepts>
#include <span>

namespace runnel::detail {

/// Applies an epilogue to the sums of one row, of which the first is in this column of the tile.
[[gnu::noinline]] inline void apply_scalar_epilogue(const EpilogueArgs& epilogue, Index column, std::span<float> sums) {
  for (float& sum : sums) {
    if (epilogue.bias != nullptr) sum += epilogue.bias[column];
    if (epilogue.scale != nullptr) sum *= epilogue.scale[column];
    if (epilogue.shift != nullptr) sum += epilogue.shift[column];
    if (epilogue.residual != nullptr) sum += epilogue.residual[column];
    if (epilogue.clamp != nullptr) sum = std::min(std::max(sum, epilogue.clamp->low), epilogue.clamp->high);
    ++column;
  }
}

/// One row by panels of `width` columns. The fixed width lets the compiler keep the sums in vector registers.
template <class Types, Index width>
void portable_tile_loop(const Tile& tile) {
  using Sum = typename Types::Sum;
  using Result = typename Types::Result;
  const auto* const row = static_cast<const typename Types::Input*>(tile.rows[0]);
  const auto* weights = static_cast<const typename Types::Weight*>(tile.weights);
  for (Index column = 0; column < tile.panels * width; column += width) {
    Result* const output = static_cast<Result*>(tile.output) + column;
    std::array<Sum, width> sums{};
    if constexpr (std::same_as<Sum, Result>) {
      if (tile.accumulates) std::copy_n(output, width, sums.begin());
    }
    for (const auto [offset, length] : tile.segments) {
      for (Index k = offset; k < offset + length; ++k, weights += width) {
        const Sum x = convert<Sum>(row[k]);
        for (Index i = 0; i < width; ++i) sums[i] = plus(sums[i], times(x, convert<Sum>(weights[i])));
      }
    }
    if constexpr (std::same_as<Sum, float>) apply_scalar_epilogue(tile.epilogue, column, sums);
    std::ranges::transform(sums, output, [](Sum sum) { return convert<Result>(sum); });
  }
}

template <class Types>
constexpr Microkernel portable_microkernel() {
  constexpr Index lanes = 16 / sizeof(typename Types::Sum);
  Microkernel kernel = Microkernel::of<Types, TileShape{.rows = 1, .lanes = lanes, .vectors = 2}>();
  kernel.loops[0] = {&portable_tile_loop<Types, lanes>, &portable_tile_loop<Types, 2 * lanes>};
  kernel.multiply_add_cost = 16;
  return kernel;
}

}  // namespace runnel::detail
