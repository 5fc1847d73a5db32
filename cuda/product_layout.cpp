#include "product_layout.hpp"

#include <runnel/detail/core/loop_nest.hpp>

#include <algorithm>
#include <functional>
#include <iterator>
#include <utility>

namespace runnel::detail::nvidia {
namespace {

using Axes = std::vector<ProductAxis>;
using StrideOfArray = Index ProductAxis::*;

/// The axes that make up each of the four loops of a batch of matrix products.
struct Loops {
  Axes batch{};
  Axes rows{};
  Axes columns{};
  Axes depth{};
};

Arrangement along(std::initializer_list<Axes> loops, StrideOfArray stride) {
  Arrangement arrangement;
  for (const Axes& axes : loops) {
    for (const ProductAxis& axis : axes) {
      arrangement.sizes.push_back(axis.size);
      arrangement.strides.push_back(axis.*stride);
    }
  }
  return arrangement;
}

/// A loop as one array sees it.
struct Loop {
  Index size;
  std::optional<Index> stride{};  // it is set only if its axes can be merged into one

  Loop(const Axes& axes, StrideOfArray array) {
    const Arrangement walk = along({axes}, array);
    const LoopNest<1> nest(walk.sizes, {walk.strides});
    size = Shape(walk.sizes).size();
    if (nest.rows.size == 1) stride = nest.columns.strides[0];
  }
};

/// The matrices of an array. If they do not lie as a library needs them, sets `copy`, and returns those in the copy.
Matrices matrices_of(StrideOfArray array, const Axes& batch_axes, const Axes& row_axes, const Axes& column_axes,
                     std::optional<Arrangement>& copy) {
  const Loop batch(batch_axes, array);
  const Loop rows(row_axes, array);
  const Loop columns(column_axes, array);
  if (batch.stride && rows.stride && columns.stride) {
    const Matrices in_place{batch.size, rows.size, columns.size, *batch.stride, *rows.stride, *columns.stride};
    if (in_place.lie_by_rows() || (array != &ProductAxis::result && in_place.lie_by_columns())) return in_place;
  }
  const bool all_the_same = batch.stride == 0;
  copy = along({all_the_same ? Axes() : batch_axes, row_axes, column_axes}, array);
  return {batch.size, rows.size, columns.size, all_the_same ? 0 : rows.size * columns.size, columns.size, 1};
}

ProductLayout layout_of(const Loops& loops) {
  ProductLayout layout;
  layout.matrices = {matrices_of(&ProductAxis::left, loops.batch, loops.rows, loops.depth, layout.left),
                     matrices_of(&ProductAxis::right, loops.batch, loops.depth, loops.columns, layout.right),
                     matrices_of(&ProductAxis::result, loops.batch, loops.rows, loops.columns, layout.result)};
  return layout;
}

double elements_copied(const ProductLayout& layout) {
  const auto size = [](const std::optional<Arrangement>& copy) {
    return copy ? static_cast<double>(Shape(copy->sizes).size()) : 0;
  };
  return size(layout.left) + size(layout.right) + size(layout.result);
}

/// An axis that only one operand has can also be a batch, over which the other is broadcast. That is done to the first
/// few of the rows' axes and of the columns'.
Loops loops_of(const Axes& axes, Index batched_rows, Index batched_columns) {
  Loops loops;
  for (const ProductAxis& axis : axes) {
    if (axis.result == 0) {
      loops.depth.push_back(axis);
    } else if (axis.right == 0 && batched_rows-- <= 0) {
      loops.rows.push_back(axis);
    } else if (axis.left == 0 && batched_columns-- <= 0) {
      loops.columns.push_back(axis);
    } else {
      loops.batch.push_back(axis);
    }
  }
  return loops;
}

}  // namespace

ProductLayout lay_out_product(std::vector<ProductAxis> axes) {
  std::erase_if(axes, [](const ProductAxis& axis) { return axis.size == 1; });
  // The result's innermost axis should be a column.
  const bool swaps =
      std::ranges::any_of(axes, [](const ProductAxis& axis) { return axis.result == 1 && axis.right == 0; });
  if (swaps) {
    for (ProductAxis& axis : axes) std::swap(axis.left, axis.right);
  }

  const Loops unbatched = loops_of(axes, 0, 0);
  ProductLayout best = layout_of(unbatched);
  for (Index rows = 0; rows == 0 || rows < std::ssize(unbatched.rows); ++rows) {
    for (Index columns = 0; columns == 0 || columns < std::ssize(unbatched.columns); ++columns) {
      Loops loops = loops_of(axes, rows, columns);
      for (const StrideOfArray leader : {&ProductAxis::left, &ProductAxis::right}) {
        std::ranges::sort(loops.depth, std::greater(), leader);
        ProductLayout layout = layout_of(loops);
        if (elements_copied(layout) < elements_copied(best)) best = std::move(layout);
      }
    }
  }
  best.swaps_operands = swaps;
  return best;
}

}  // namespace runnel::detail::nvidia
