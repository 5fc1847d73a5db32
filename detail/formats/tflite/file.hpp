// The contents of a .tflite file as plain values, with every index checked.
#pragma once

#include "../load_budget.hpp"
#include "flat_table.hpp"

#include <runnel/core/quantization.hpp>
#include <runnel/core/tensor.hpp>

#include <string>
#include <string_view>
#include <vector>

namespace runnel::detail::tflite {

/// In place of a tensor that an operator does without.
inline constexpr Index omitted = -1;

struct TensorEntry {
  std::string name;
  DType dtype;
  /// As the converter traced it. A size that may vary is 1 here, and unknown in `shape`.
  Dims traced_dims;
  PartialShape shape;
  Quantization quantization{};
  bool is_variable = false;
  Tensor value{};  // of a constant
  /// Why Runnel cannot take it, such as "blockwise quantisation". Empty if it can.
  std::string unsupported{};

  /// Whether it is of a dtype whose arithmetic needs its scale.
  bool is_quantized() const { return quantization && dtype != DType::int32 && dtype != DType::int64; }
};

struct OperatorEntry {
  /// A builtin's, such as "CONV_2D", or else the custom one.
  std::string name;
  bool is_custom;
  Dims inputs;
  Dims outputs;
  FlatTable options;
  std::string_view custom_options;
};

struct Subgraph {
  std::vector<TensorEntry> tensors;
  Dims inputs;
  Dims outputs;
  std::vector<OperatorEntry> operators;
};

struct SignatureEntry {
  using Tensors = std::vector<std::pair<std::string, Index>>;

  std::string key;
  Index subgraph;
  Tensors inputs;
  Tensors outputs;
};

/// It refers to the file's bytes.
struct File {
  std::vector<Subgraph> subgraphs;
  std::vector<SignatureEntry> signatures;
};

File parse_file(std::string_view bytes, LoadBudget& budget);

}  // namespace runnel::detail::tflite
