#pragma once

#include <runnel/core/dtype.hpp>
#include <runnel/core/quantization.hpp>
#include <runnel/core/shape.hpp>

#include <string>
#include <vector>

namespace runnel {

/// An input or an output of a signature. A sparse tensor is three of these, whose keys end in "/indices", "/values"
/// and "/dense_shape"; the parts of another composite tensor end in "/0", "/1", ...
struct TensorInfo {
  std::string key;
  std::string tensor;  ///< "node:index"
  DType dtype = DType::invalid;
  PartialShape shape = PartialShape::unknown();
  Quantization quantization{};  ///< only a .tflite model has any
};

/// One way to call a model. Its inputs and its outputs are sorted by key.
struct SignatureDef {
  std::string key;
  std::vector<TensorInfo> inputs{};
  std::vector<TensorInfo> outputs{};
};

}  // namespace runnel
