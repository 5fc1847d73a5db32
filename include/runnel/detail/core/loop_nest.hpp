#pragma once

#include <runnel/core/shape.hpp>
#include <runnel/core/stop_check.hpp>

#include <array>
#include <cstddef>
#include <vector>

namespace runnel::detail {

inline Dims row_major_strides(const Dims& dims) {
  Dims strides(dims.size(), 1);
  for (std::size_t axis = dims.size(); axis > 1; --axis) strides[axis - 2] = strides[axis - 1] * dims[axis - 1];
  return strides;
}

/// The strides that read an array of `dims` as if it were broadcast to `rank` dimensions.
inline Dims broadcast_strides(const Dims& dims, std::size_t rank) {
  Dims strides = row_major_strides(dims);
  for (std::size_t axis = 0; axis < dims.size(); ++axis) {
    if (dims[axis] == 1) strides[axis] = 0;
  }
  strides.insert(strides.begin(), rank - dims.size(), 0);
  return strides;
}

/// Loops of any depth over several strided arrays at once, with neighbouring dimensions merged where the strides
/// allow. The two innermost loops are left to the caller, so that one flat loop serves every rank.
template <std::size_t arrays>
struct LoopNest {
  using Offsets = std::array<Index, arrays>;

  struct Axis {
    Index size = 1;
    Offsets strides{};
  };

  std::vector<Axis> outer;  // innermost last
  Axis rows;
  Axis columns;

  [[gnu::cold]] LoopNest(const Dims& sizes, const std::array<Dims, arrays>& strides) {
    for (std::size_t i = 0; i < sizes.size(); ++i) {
      if (sizes[i] == 1) continue;
      Axis axis{sizes[i]};
      bool continues = !outer.empty();
      for (std::size_t array = 0; array < arrays; ++array) {
        axis.strides[array] = strides[array][i];
        continues = continues && outer.back().strides[array] == axis.strides[array] * axis.size;
      }
      if (continues) {
        outer.back() = {outer.back().size * axis.size, axis.strides};
      } else {
        outer.push_back(axis);
      }
    }
    for (Axis* inner : {&columns, &rows}) {
      if (outer.empty()) break;
      *inner = outer.back();
      outer.pop_back();
    }
  }

  /// How many blocks of rows and columns there are.
  Index blocks() const {
    Index count = rows.size > 0 && columns.size > 0 ? 1 : 0;
    for (const Axis& axis : outer) count *= axis.size;
    return count;
  }

  /// Where a block starts in each array.
  Offsets block_start(Index block) const {
    Offsets offsets{};
    for (auto axis = outer.rbegin(); axis != outer.rend(); ++axis) {
      advance(offsets, *axis, block % axis->size);
      block /= axis->size;
    }
    return offsets;
  }

  /// Calls `visit(offsets)` at the start of each run of `columns`, in order.
  template <class Visit>
  void for_each_row(const Visit& visit) const {
    for (Index block = 0, count = blocks(); block < count; ++block) {
      Offsets offsets = block_start(block);
      for (Index row = 0; row < rows.size; ++row, advance(offsets, rows, 1)) visit(offsets);
    }
  }

  /// Calls `visit(offsets)` for each element, in order.
  template <class Visit>
  void for_each(StopCheck& stop, const Visit& visit) const {
    for_each_row([&](Offsets offsets) {
      stop.for_each(columns.size, [&](Index /*column*/) {
        visit(offsets);
        advance(offsets, columns, 1);
      });
    });
  }

 private:
  static void advance(Offsets& offsets, const Axis& axis, Index steps) {
    for (std::size_t array = 0; array < arrays; ++array) offsets[array] += steps * axis.strides[array];
  }
};

}  // namespace runnel::detail
