#pragma once

#include <runnel/core/shape.hpp>
#include <runnel/kernels/binding.hpp>
#include <runnel/kernels/cpu/vector_loops.hpp>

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

/// The matrices that a product may take as its right operand.
struct ProductWeights {
  std::optional<int> input;  // which they are, if they are one; a constant one is packed once
  Index count = 1;
  Index matrix_stride = 0;
  Index depth_stride = 0;
  Index column_stride = 1;
};

struct ProductShape {
  ProductRows rows;
  std::vector<Segment> segments;  // the parts of each row; their lengths add up to the depth
  Index columns = 0;
  Index output_stride = 0;
  ProductWeights weights;
  Index uses = 1;  // in each run of the kernel
};

/// The matrix product behind MatMul, Einsum and the convolutions, with the node's epilogue. It is compiled for each
/// of `product_types`; float32 and float64 run in vector tiles over packed weights.
template <class T>
class Product {
 public:
  Product(Binding& op, ProductShape shape);

  /// Multiplies by matrix `which` of `weights`, and writes from element `position` of `output` on.
  void operator()(const Call& call, const T* left, const T* weights, Index which, T* output, Index position) const;

 private:
  class Engine;

  std::shared_ptr<const Engine> engine_;
};

}  // namespace runnel::detail
