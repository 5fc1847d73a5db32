#pragma once

// Graphs that are one cluster each. Between them they have every kind of term.

#include "op_cases.hpp"

namespace runnel::test {

/// All the functions of one element, side by side.
inline OpCases unary_cluster(DType dtype = DType::float32) {
  OpCases cases;
  const std::string x = cases.step("Neg", {cases.fed(awkward_numbers(dtype, {3, 101}))});
  for (const char* op : unary_functions) cases.result(op, {x}, {{"T", dtype}});
  return cases;
}

/// All those of two, of which one is broadcast.
inline OpCases binary_cluster() {
  OpCases cases;
  const std::string column = cases.fed(awkward_numbers(DType::float32, {19, 1}));
  const std::string x = cases.step("Sub", {column, cases.fed(Tensor(DType::float32, {23}))});
  const std::string y = cases.fed(awkward_numbers(DType::float32, {23}, 2));
  for (const char* op : binary_functions) cases.result(op, {x, y});
  return cases;
}

/// The gradients of all activations.
inline OpCases gradient_cluster() {
  OpCases cases;
  const std::string x = cases.step("Neg", {cases.fed(awkward_numbers(DType::float32, {19, 23}))});
  const std::string y = cases.fed(random_numbers(DType::float32, {19, 23}, 2, 8));
  for (const char* op : gradient_functions) cases.result(op, {x, y});
  return cases;
}

/// Comparisons, logic, choices, and casts between all the types that a cluster can have.
inline OpCases choosing_cluster() {
  OpCases cases;
  const std::string x = cases.step("Neg", {cases.fed(awkward_numbers(DType::float32, {19, 23}))});
  const std::string y = cases.fed(awkward_numbers(DType::float32, {23}, 2));
  std::string flags = cases.result("Cast", {x}, {{"DstT", DType::boolean}});
  for (const char* op : {"Equal", "NotEqual", "Less", "LessEqual", "Greater", "GreaterEqual"})
    flags = cases.result(op, {x, y});
  const std::string mask = cases.fed(random_numbers(DType::boolean, {19, 1}));
  flags = cases.result("LogicalOr", {cases.result("LogicalAnd", {flags, mask}), cases.result("LogicalNot", {flags})});
  std::string chosen = cases.result("SelectV2", {flags, x, cases.fixed(Tensor::scalar(0.3F))});
  for (const DType to : {DType::float16, DType::bfloat16, DType::float32})
    chosen = cases.result("Cast", {chosen}, {{"DstT", to}});
  cases.result("Cast", {flags}, {{"DstT", DType::float16}});
  return cases;
}

/// All the functions of rows but the standardising one.
inline OpCases rows_cluster(const Tensor& rows) {
  OpCases cases;
  const std::string x = cases.step("Neg", {cases.fed(rows)});
  const std::string last = cases.integer(-1);
  for (const char* op : {"Sum", "Mean", "Max", "Min"}) {
    cases.result("Maximum", {x, cases.result(op, {x, last}, {{"keep_dims", true}})});
  }
  for (const char* op : {"Softmax", "LogSoftmax"}) cases.result(op, {x});
  return cases;
}

/// A layer norm as Keras writes it, by way of a batch norm.
inline std::string add_layer_norm(OpCases& cases, const std::string& x, DType dtype, int rows, int width) {
  const std::string image = cases.step("Reshape", {x, cases.integers({1, rows, width, 1})});
  const std::string none = cases.fixed(Tensor(DType::float32, {0}));
  const std::string normal =
      cases.step("FusedBatchNormV3",
                 {image, cases.fixed(random_floats({rows}, 5)), cases.fixed(random_floats({rows}, 6)), none, none},
                 {{"data_format", "NCHW"}});
  const std::string back = cases.step("Reshape", {normal, cases.integers({rows, width})});
  return cases.result("Mul", {back, cases.fixed(random_numbers(dtype, {width}, 7, 1))});
}

inline OpCases layer_norm_cluster(int rows, int width, DType dtype = DType::float32) {
  OpCases cases;
  add_layer_norm(cases, cases.fed(random_numbers(dtype, {rows, width}, 1, 1)), dtype, rows, width);
  return cases;
}

/// All that follows the products of an LSTM cell.
inline OpCases lstm_cluster(Index batch, Index units) {
  OpCases cases;
  const std::string z =
      cases.step("BiasAdd", {cases.fed(random_floats({batch, 4 * units})), cases.fixed(random_floats({4 * units}, 2))});
  const std::string gates = cases.step("Split", {cases.integer(1), z}, {{"num_split", 4}});
  const auto gate = [&](const char* op, const char* output) { return cases.step(op, {gates + output}); };
  const std::string kept = cases.step("Mul", {gate("Sigmoid", ":1"), cases.fed(random_floats({batch, units}, 3))});
  const std::string cell =
      cases.result("AddV2", {kept, cases.step("Mul", {gate("Sigmoid", ":0"), gate("Tanh", ":2")})});
  cases.result("Mul", {gate("Sigmoid", ":3"), cases.step("Tanh", {cell})});
  return cases;
}

}  // namespace runnel::test
