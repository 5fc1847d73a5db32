// The passes that merge and fuse steps. Their numbers are checked in test/kernels and test/properties.

#include "passes.hpp"

namespace runnel::test {

TEST_CASE("simplify folds constants, merges equal steps and drops a branch that is never taken") {
  const Graph graph = graph_of({placeholder("x", {3}),
                                constant("two", Tensor::scalar(2.0F)),
                                constant("yes", Tensor::scalar(true)),
                                {"four", "Mul", {"two", "two"}},
                                {"a", "Mul", {"x", "four"}},
                                {"b", "Mul", {"x", "four"}},
                                {"switch", "Switch", {"a", "yes"}},
                                {"never", "Tanh", {"switch"}},
                                {"always", "AddV2", {"switch:1", "b"}},
                                {"y", "Merge", {"never", "always"}}});
  CHECK(after<detail::Simplify>(graph) == R"(
program(%0: float32[3] "x") {
  %1: float32[3] = Mul(%0, 4) "a"
  %2: float32[3] = AddV2(%1, %1) "always"
  return %2
}
)");
}

TEST_CASE("a convolution absorbs the padding before it") {
  const Graph graph =
      graph_of({placeholder("x", {1, 5, 5, 2}),
                integers("amounts", {4, 2}, {0, 0, 1, 2, 3, 4, 0, 0}),
                constant("w", random_floats({3, 3, 2, 4})),
                {"padded", "Pad", {"x", "amounts"}},
                {"y", "Conv2D", {"padded", "w"}, {{"strides", Dims{1, 1, 1, 1}}, {"padding", "VALID"}}}});
  CHECK(after<detail::AbsorbPadding>(graph) == R"(
program(%0: float32[1, 5, 5, 2] "x") {
  %1: float32[1, 6, 10, 4] = Conv2D+Pad(%0, float32[3, 3, 2, 4]) {explicit_paddings = [0, 0, 1, 2, 3, 4, 0, 0], padding = "EXPLICIT", strides = [1, 1, 1, 1]} "y"
  return %1
}
)");
}

TEST_CASE("an epilogue takes a bias, a residual of a size that symbols prove equal, and a clamp") {
  const auto layer = [](const std::string& residual) {
    return graph_of({placeholder("x", {unknown_dim, 4}),
                     placeholder("other", {unknown_dim, 4}),
                     constant("w", random_floats({4, 4})),
                     constant("b", Tensor::of<float>({4}, {1, 2, 3, 4})),
                     {"product", "MatMul", {"x", "w"}},
                     {"biased", "BiasAdd", {"product", "b"}},
                     {"sum", "AddV2", {"biased", residual}},
                     {"y", "Relu", {"sum"}}});
  };
  CHECK(after<detail::FuseEpilogues>(layer("x")) == R"(
program(%0: float32[?0, 4] "x", %1: float32[?, 4] "other") {
  %2: float32[?0, 4] = MatMul+BiasAdd+AddV2+Relu(%0, float32[4, 4], %0) "product"
  return %2
}
)");
  CHECK(after<detail::FuseEpilogues>(layer("other")) == R"(
program(%0: float32[?0, 4] "x", %1: float32[?1, 4] "other") {
  %2: float32[?0, 4] = MatMul+BiasAdd(%0, float32[4, 4]) "product"
  %3: float32[?2, 4] = AddV2(%2, %1) "sum"
  %4: float32[?2, 4] = Relu(%3) "y"
  return %4
}
)");
}

TEST_CASE("a dense layer on a sequence becomes one product if its reshapes keep the leading axes") {
  const auto tensordot = [](std::initializer_list<std::int32_t> leading_axes) {
    return graph_of({placeholder("x", {unknown_dim, unknown_dim, 4}),
                     constant("w", random_floats({4, 5}, 2)),
                     integers("rows", {2}, {-1, 4}),
                     integers("axes", {2}, leading_axes),
                     integers("zero", {}, {0}),
                     integers("width", {1}, {5}),
                     {"shape", "Shape", {"x"}},
                     {"leading", "GatherV2", {"shape", "axes", "zero"}},
                     {"target", "ConcatV2", {"leading", "width", "zero"}, {{"N", 2}}},
                     {"joined", "Reshape", {"x", "rows"}},
                     {"product", "MatMul", {"joined", "w"}},
                     {"y", "Reshape", {"product", "target"}}});
  };
  CHECK(after<detail::FoldReshapes>(tensordot({0, 1})) == R"(
program(%0: float32[?0, ?1, 4] "x") {
  %1: float32[?0, ?1, 5] = BatchMatMulV2+Reshape(%0, float32[4, 5]) "product"
  return %1
}
)");
  CHECK_FALSE(changes<detail::FoldReshapes>(tensordot({1, 0})));
  for (const Index length : {0, 1, 7}) check_optimized(tensordot({0, 1}), {{"x", random_floats({2, length, 4})}});
}

TEST_CASE("a line chain is one node") {
  const Attributes window{{"strides", Dims{1, 1, 1, 1}}, {"padding", "SAME"}};
  const auto block = [&](Index size) {
    return graph_of({placeholder("x", {1, size, size, 8}),
                     constant("a", random_floats({1, 1, 8, 64})),
                     constant("b", random_floats({3, 3, 64, 1})),
                     {"expand", "Conv2D", {"x", "a"}, window},
                     {"y", "DepthwiseConv2dNative", {"expand", "b"}, window}});
  };
  CHECK(after<detail::ChainLines>(block(64)) == R"(
program(%0: float32[1, 64, 64, 8] "x") {
  %1: float32[1, 64, 64, 64] = _LineChain<Conv2D+DepthwiseConv2dNative>(%0, float32[1, 1, 8, 64], %0, float32[3, 3, 64, 1]) "expand"
  return %1
}
)");
  CHECK_FALSE(changes<detail::ChainLines>(block(32)));
}

}  // namespace runnel::test
