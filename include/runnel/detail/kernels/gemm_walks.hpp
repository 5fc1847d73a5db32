#pragma once

// Walks the rows, the batches and the cells of a GEMM.

#include <runnel/detail/kernels/gemm_shape.hpp>

#include <algorithm>
#include <cstddef>
#include <vector>

namespace runnel::detail {

/// The items from `first` up to, and without, `last`.
struct IndexRange {
  Index first = 0;
  Index last = 0;

  Index size() const { return last - first; }
};

/// The size of a part, when `total` is cut into as few parts of at most `most` as will do, as evenly as possible.
inline Index even_part(Index total, Index most) { return total == 0 ? 1 : ceil_div(total, ceil_div(total, most)); }

inline const std::byte* bytes_at(const void* address) { return static_cast<const std::byte*>(address); }
inline std::byte* bytes_at(void* address) { return static_cast<std::byte*>(address); }

/// Walks the starts of consecutive rows without dividing.
class RowCursor {
 public:
  RowCursor(const GemmRows& rows, Index row) : rows_(rows), x_(row) {
    if (row == 0 || row < rows.per_line) return;  // also where a line has no rows, and so nothing to divide by
    x_ = row % rows.per_line;
    line_ = row / rows.per_line % rows.lines_per_image;
    image_start_ = row / rows.per_line / rows.lines_per_image * rows.image_stride;
    line_start_ = image_start_ + line_ * rows.line_stride;
  }

  Index peek() const { return line_start_ + x_ * rows_.stride; }

  /// How many rows, from the next one on, are evenly spaced.
  Index left_in_line() const { return rows_.per_line - x_; }

  Index next() {
    const Index start = peek();
    skip(1);
    return start;
  }

  /// At most `left_in_line()` rows.
  void skip(Index count) {
    if ((x_ += count) == rows_.per_line) next_line();
  }

 private:
  void next_line() {
    x_ = 0;
    line_start_ += rows_.line_stride;
    if (++line_ < rows_.lines_per_image) return;
    line_ = 0;
    line_start_ = image_start_ += rows_.image_stride;
  }

  GemmRows rows_;
  Index x_;
  Index line_ = 0;
  Index line_start_ = 0;
  Index image_start_ = 0;
};

/// Numbers the GEMMs of a batch, and the different matrices that are their right operands.
class BatchWalk {
 public:
  /// Where the operands of one GEMM start, and the number of its matrix.
  struct Place {
    Index left = 0;
    Index weights = 0;
    Index output = 0;
    Index matrix = 0;
  };

  explicit BatchWalk(const std::vector<GemmBatch>& axes) : axes_(axes.rbegin(), axes.rend()) {
    std::erase_if(axes_, [](const GemmBatch& axis) { return axis.count == 1; });
    for (const GemmBatch& axis : axes_) {
      count_ *= axis.count;
      if (axis.weights_stride != 0) matrices_ *= axis.count;
    }
  }

  Index count() const { return count_; }
  Index matrices() const { return matrices_; }

  Place at(Index batch) const {
    Place place;
    Index matrices = 1;
    for (const GemmBatch& axis : axes_) {
      const Index i = batch % axis.count;
      batch /= axis.count;
      place.left += i * axis.left_stride;
      place.weights += i * axis.weights_stride;
      place.output += i * axis.output_stride;
      if (axis.weights_stride == 0) continue;
      place.matrix += i * matrices;
      matrices *= axis.count;
    }
    return place;
  }

  /// The count and the stride of each axis along which the matrices lie.
  Dims matrix_axes() const {
    Dims axes;
    for (const GemmBatch& axis : axes_) {
      if (axis.weights_stride != 0) axes.insert(axes.end(), {axis.count, axis.weights_stride});
    }
    return axes;
  }

  Index matrix_start(Index matrix) const {
    Index start = 0;
    for (const GemmBatch& axis : axes_) {
      if (axis.weights_stride == 0) continue;
      start += matrix % axis.count * axis.weights_stride;
      matrix /= axis.count;
    }
    return start;
  }

 private:
  std::vector<GemmBatch> axes_;  // innermost first
  Index count_ = 1;
  Index matrices_ = 1;
};

/// Calls `visit(batch, cells)` for the part of each batch that lies in `range`, where each batch has so many cells.
template <class Visit>
void for_each_batch(IndexRange range, Index cells, const Visit& visit) {
  for (Index batch = range.first / cells; batch * cells < range.last; ++batch) {
    visit(batch,
          IndexRange{std::max<Index>(range.first - batch * cells, 0), std::min(range.last - batch * cells, cells)});
  }
}

}  // namespace runnel::detail
