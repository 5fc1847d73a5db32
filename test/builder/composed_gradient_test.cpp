#include "differences.hpp"

#include <runnel/testing/graphs.hpp>

namespace runnel::test {

TEST_CASE("gradients flow through the loops of a composed op") {
  const auto two_lstm_layers = [](const Values& x) -> Values {
    const Value y = apply_op("CudnnRNNV3", {x[0], x[1], x[2], x[3], Tensor::of<std::int32_t>({2}, {3, 2})});
    return {y, y.output(1), y.output(2)};
  };
  check_gradients(two_lstm_layers,
                  {doubles({3, 2, 1}), doubles({2, 2, 1}), doubles({2, 2, 1}, -1, 1, 1), doubles({32})});
}

TEST_CASE("gradients flow through a composed op of a loaded model") {
  const std::vector<std::string> fused_ops{"BiasAdd", "Relu"};
  GraphBuilder g{Model(testing::graph_of({testing::constant("x", Tensor::of<float>({1, 2}, {1, 1})),
                                          testing::constant("w", Tensor::of<float>({2, 2}, {1, 2, 3, -4})),
                                          testing::constant("b", Tensor::of<float>({2}, {1, 1})),
                                          {"y", "_FusedMatMul", {"x", "w", "b"}, {{"fused_ops", fused_ops}}}}))};
  const Value slope = gradients(g.tensor("y"), {g.tensor("b")})[0];
  CHECK(elements<float>(Session(g.model()).run({}, {slope})[0]) == std::vector<float>{1, 0});
}

}  // namespace runnel::test
