#pragma once

#include "op_cases.hpp"
#include "support/programs.hpp"

namespace runnel::test {

/// An LSTM as Keras writes it: a loop that reads one list and fills another.
inline OpCases lstm_network(DType dtype, int trips) {
  OpCases net;
  const Arguments state{
      {"i", DType::int32}, {"h", dtype}, {"c", dtype}, {"xs", DType::variant}, {"hs", DType::variant}};
  const Attributes items{{"element_dtype", dtype}};
  net.graph.add_function(function_of("more", state, {{"more", DType::boolean}}, {"less:z:0"},
                                     {constant("n", Tensor::scalar(trips)), {"less", "Less", {"i", "n:output:0"}}}));
  net.graph.add_function(function_of("trip", state, state,
                                     {"count:z:0", "next_h:z:0", "next_c:z:0", "xs", "store:output_handle:0"},
                                     {constant("1", Tensor::scalar(1)),
                                      constant("dims", Tensor::of<int>({2}, {2, 3})),
                                      constant("w", random_numbers(dtype, {3, 12}, 2, 1)),
                                      constant("u", random_numbers(dtype, {3, 12}, 3, 1)),
                                      constant("b", random_numbers(dtype, {12}, 4, 1)),
                                      {"count", "AddV2", {"i", "1:output:0"}},
                                      {"x", "TensorListGetItem", {"xs", "i", "dims:output:0"}, items},
                                      {"xw", "MatMul", {"x:item:0", "w:output:0"}},
                                      {"hu", "MatMul", {"h", "u:output:0"}},
                                      {"sum", "AddV2", {"xw:product:0", "hu:product:0"}},
                                      {"z", "BiasAdd", {"sum:z:0", "b:output:0"}},
                                      {"gates", "Split", {"1:output:0", "z:output:0"}, {{"num_split", 4}}},
                                      {"in", "Sigmoid", {"gates:output:0"}},
                                      {"keep", "Sigmoid", {"gates:output:1"}},
                                      {"news", "Tanh", {"gates:output:2"}},
                                      {"out", "Sigmoid", {"gates:output:3"}},
                                      {"kept", "Mul", {"keep:y:0", "c"}},
                                      {"added", "Mul", {"in:y:0", "news:y:0"}},
                                      {"next_c", "AddV2", {"kept:z:0", "added:z:0"}},
                                      {"squashed", "Tanh", {"next_c:z:0"}},
                                      {"next_h", "Mul", {"out:y:0", "squashed:y:0"}},
                                      {"store", "TensorListSetItem", {"hs", "i", "next_h:z:0"}}}));
  const std::string dims = net.integers({2, 3});
  const std::string by_time =
      net.step("Transpose", {net.fed(random_numbers(dtype, {2, trips, 3}, 1, 1)), net.integers({1, 0, 2})});
  const std::string zeros = net.step("Fill", {dims, net.fixed(Tensor(dtype, {}))});
  const std::string loop = net.step("StatelessWhile",
                                    {net.integer(0), zeros, zeros, net.step("TensorListFromTensor", {by_time, dims}),
                                     net.step("TensorListReserve", {dims, net.integer(trips)}, items)},
                                    {{"cond", FunctionName{"more"}}, {"body", FunctionName{"trip"}}});
  const std::string states = net.step("TensorListStack", {loop + ":4", dims}, items);
  net.result("StridedSlice", {states, net.integers({-1}), net.integers({0}), net.integers({1})},
             {{"shrink_axis_mask", 1}});

  return net;
}

}  // namespace runnel::test
