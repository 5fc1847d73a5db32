#pragma once

// Any product of two strided arrays as one batch of matrix products, with as little copying as their layouts allow.

#include <runnel/core/shape.hpp>

#include <optional>
#include <vector>

namespace runnel::detail::nvidia {

/// One loop of a product, and how far it moves in each array: by 0 in one that lacks the axis. So an axis that the
/// result lacks is summed over.
struct ProductAxis {
  Index size;
  Index left;
  Index right;
  Index result;
};

struct Matrices {
  Index count;
  Index rows;
  Index columns;
  Index stride;  // from one matrix to the next; 0 if they are all the same
  Index row_stride;
  Index column_stride;

  /// From the first element to the end of the last.
  Index extent() const { return (count - 1) * stride + (rows - 1) * row_stride + (columns - 1) * column_stride + 1; }
  bool lie_by_rows() const { return (columns == 1 || column_stride == 1) && (rows == 1 || row_stride >= columns); }
  bool lie_by_columns() const { return (rows == 1 || row_stride == 1) && (columns == 1 || column_stride >= rows); }
};

/// The operands lie by rows or by columns, and the result by rows.
struct MatrixBatch {
  Matrices left;
  Matrices right;
  Matrices result;
};

/// The order in which a dense copy has the elements of an array.
struct Arrangement {
  Dims sizes;
  Dims strides;  // in the array
};

struct ProductLayout {
  MatrixBatch matrices{};
  /// Whether the left matrices are those of the right operand, and the other way round.
  bool swaps_operands = false;
  // Where one of these is set, the matrices lie in a copy.
  std::optional<Arrangement> left{};
  std::optional<Arrangement> right{};
  std::optional<Arrangement> result{};
};

/// The result's axes come in its own order. None is empty, and each moves in at least two of the arrays.
ProductLayout lay_out_product(std::vector<ProductAxis> axes);

}  // namespace runnel::detail::nvidia
