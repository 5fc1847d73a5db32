#pragma once

#include <runnel/core/shape.hpp>
#include <runnel/kernels/binding.hpp>

#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <vector>

namespace runnel::detail {

/// Where the rows of a product's left operand start: evenly spaced or, for a convolution, in lines within images.
struct ProductRows {
  Index count = 0;
  Index stride = 0;
  Index per_line = std::numeric_limits<Index>::max();
  Index line_stride = 0;
  Index lines_per_image = 1;
  Index image_stride = 0;
};

/// A contiguous part of a row of a product's left operand.
struct Segment {
  Index offset;
  Index length;
};

/// How a product's right operand lies in memory.
struct ProductWeights {
  std::optional<int> input;  // which it is, if it is one; a constant one is packed once
  Index depth_stride = 0;
  Index column_stride = 1;
};

/// An axis along which a product is repeated, and how far each operand moves with it.
struct ProductBatch {
  Index count = 1;
  Index left_stride = 0;
  Index weights_stride = 0;
  Index output_stride = 0;
};

struct ProductShape {
  ProductRows rows;
  std::vector<Segment> segments;  // the parts of each row; their lengths add up to the depth
  Index columns = 0;
  Index output_stride = 0;
  ProductWeights weights;
  std::vector<ProductBatch> batches{};  // innermost last
  Index uses = 1;                       // in each run of the kernel
};

/// The product whose result is a dense array of `dims`, along which the operands move by these strides. The left one is
/// contiguous along the depth.
ProductShape dense_product(const Dims& dims, const Dims& left_strides, const Dims& right_strides, Index depth,
                           ProductWeights weights);

/// The matrix products behind MatMul, Einsum and the convolutions, with the node's epilogue. It is compiled for each
/// of `product_types`; float32 and float64 run in vector tiles over packed weights.
template <class T>
class Product {
 public:
  Product(Binding& op, const ProductShape& shape);

  /// Writes from element `position` of `output` on.
  void operator()(const Call& call, const T* left, const T* weights, T* output, Index position = 0) const;

  /// Offers to give the result a few lines at a time, if that would help. The weights are input 1.
  void offer_lines(Binding& op, const std::function<const T*(const Call&)>& left) const;

 private:
  class Engine;

  std::shared_ptr<const Engine> engine_;
};

}  // namespace runnel::detail
