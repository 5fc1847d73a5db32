#pragma once

// Where the rows and the batches of a product lie.

#include <runnel/detail/kernels/product.hpp>

#include <vector>

namespace runnel::detail {

/// Walks the starts of consecutive rows without dividing.
class RowCursor {
 public:
  RowCursor(const ProductRows& rows, Index row) : rows_(rows), x_(row) {
    if (row == 0 || row < rows.per_line) return;  // lines may be empty
    x_ = row % rows.per_line;
    line_ = row / rows.per_line % rows.lines_per_image;
    image_start_ = row / rows.per_line / rows.lines_per_image * rows.image_stride;
    line_start_ = image_start_ + line_ * rows.line_stride;
  }

  Index peek() const { return line_start_ + x_ * rows_.stride; }

  Index next() {
    const Index start = peek();
    if (++x_ == rows_.per_line) next_line();
    return start;
  }

 private:
  void next_line() {
    x_ = 0;
    line_start_ += rows_.line_stride;
    if (++line_ < rows_.lines_per_image) return;
    line_ = 0;
    line_start_ = image_start_ += rows_.image_stride;
  }

  ProductRows rows_;
  Index x_;
  Index line_ = 0;
  Index line_start_ = 0;
  Index image_start_ = 0;
};

/// Numbers the products of a batch, and the different matrices that are their right operands.
class BatchWalk {
 public:
  struct Place {
    Index left = 0;
    Index weights = 0;
    Index output = 0;
    Index matrix = 0;
  };

  explicit BatchWalk(const std::vector<ProductBatch>& axes) : axes_(axes.rbegin(), axes.rend()) {
    std::erase_if(axes_, [](const ProductBatch& axis) { return axis.count == 1; });
    for (const ProductBatch& axis : axes_) {
      count_ *= axis.count;
      if (axis.weights_stride != 0) matrices_ *= axis.count;
    }
  }

  Index count() const { return count_; }
  Index matrices() const { return matrices_; }

  Place at(Index batch) const {
    Place place;
    Index matrices = 1;
    for (const ProductBatch& axis : axes_) {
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
    for (const ProductBatch& axis : axes_) {
      if (axis.weights_stride != 0) axes.insert(axes.end(), {axis.count, axis.weights_stride});
    }
    return axes;
  }

  Index matrix_start(Index matrix) const {
    Index start = 0;
    for (const ProductBatch& axis : axes_) {
      if (axis.weights_stride == 0) continue;
      start += matrix % axis.count * axis.weights_stride;
      matrix /= axis.count;
    }
    return start;
  }

 private:
  std::vector<ProductBatch> axes_;  // innermost first
  Index count_ = 1;
  Index matrices_ = 1;
};

}  // namespace runnel::detail
