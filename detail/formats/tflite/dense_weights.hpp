#pragma once

#include "translation.hpp"

#include <vector>

namespace runnel::detail::tflite {

/// The weights of a dense layer within a fused operator, with a row for each output. If they and their operand are
/// int8, the product sums in int32, and only those sums are scaled to real numbers.
class DenseWeights {
 public:
  /// The inputs of the operator at these positions, one below the other. `operand` is the input that they multiply.
  DenseWeights(const Translation& op, const std::vector<int>& positions, int operand);

  /// The real numbers of `x` times their transpose. `x` is stored as the operand is, and is a matrix unless it
  /// `is_batch`.
  Output multiply(Emitter& emit, const Output& x, bool is_batch = false) const;

 private:
  const TensorEntry* operand_;
  Output weights_;
  // For a product of integers: what the operand's zero point adds to each sum, and the scale of each.
  Output offsets_;
  Output scales_;
};

}  // namespace runnel::detail::tflite
