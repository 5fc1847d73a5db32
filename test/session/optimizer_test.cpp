#include "support/checks.hpp"
#include "support/graphs.hpp"
#include "support/kernels.hpp"

#include <cmath>
#include <limits>

namespace runnel::test {
namespace {

using Names = std::vector<std::string>;

Node random_node(std::string name) { return {std::move(name), "RandomUniform", {"dims"}, {{"dtype", DType::float32}}}; }

/// A block of a residual network, as Keras writes it.
Graph residual_block() {
  return graph_of({placeholder("x", {unknown_dim, 9, 9, 5}),
                   constant("amounts", Tensor::of<int>({4, 2}, {0, 0, 1, 1, 1, 1, 0, 0})),
                   {"pad", "Pad", {"x", "amounts"}},
                   constant("filter", random_floats({3, 3, 5, 5})),
                   {"conv", "Conv2D", {"pad", "filter"}, {{"strides", Dims{1, 1, 1, 1}}, {"padding", "VALID"}}},
                   constant("b", random_floats({5}, 2)),
                   {"biased", "BiasAdd", {"conv", "b"}},
                   constant("variance", Tensor::of<float>({5}, {1, 2, 3, 4, 5})),
                   {"normal", "FusedBatchNormV3", {"biased", "b", "b", "b", "variance"}, {{"is_training", false}}},
                   {"sum", "AddV2", {"x", "normal"}},
                   {"y", "Relu", {"sum"}}});
}

}  // namespace

TEST_CASE("only what is needed runs, and constants are folded") {
  const Graph graph = graph_of({placeholder("x"),
                                constant("two", Tensor::scalar(2.0F)),
                                {"four", "Mul", {"two", "two"}},
                                {"y", "Sub", {"x", "four"}},
                                {"unneeded", "Neg", {"x"}}});
  const Outcome optimized = run_graph(graph, {{"x", Tensor::scalar(5.0F)}}, {"y"});
  CHECK(optimized.results[0].item<float>() == 1);
  CHECK(optimized.steps == Names{"y"});
  CHECK(run_graph(graph, {{"x", Tensor::scalar(5.0F)}}, {"y"}, {}, {.optimize = false}).steps == Names{"four", "y"});
  CHECK(
      run_graph(graph, {{"x", Tensor::scalar(5.0F)}, {"two", Tensor::scalar(3.0F)}}, {"y"}).results[0].item<float>() ==
      -4);
}

TEST_CASE("a result of 10 MiB is folded, and a larger one is not") {
  const auto steps_to_fill = [](int count) {
    const Graph graph = graph_of({constant("dims", Tensor::of<int>({1}, {count})),
                                  constant("one", Tensor::scalar(1.0F)),
                                  {"y", "Fill", {"dims", "one"}}});
    return run_graph(graph, {}, {"y"}).steps;
  };
  constexpr int limit = 10 * 1024 * 1024 / sizeof(float);
  CHECK(steps_to_fill(limit).empty());
  CHECK(steps_to_fill(limit + 1) == Names{"y"});
}

TEST_CASE("equal nodes run once, unless they are stateful") {
  const Graph graph = graph_of({placeholder("x"),
                                {"a", "Neg", {"x"}},
                                {"b", "Neg", {"x"}},
                                {"y", "Mul", {"a", "b"}},
                                constant("dims", Tensor::of<int>({1}, {8})),
                                random_node("r"),
                                random_node("s")});
  CHECK(run_graph(graph, {{"x", Tensor::scalar(3.0F)}}, {"y"}).steps == Names{"a"});
  const Outcome random = run_graph(graph, {}, {"r", "s"});
  CHECK(random.steps == Names{"r", "s"});
  CHECK(elements<float>(random.results[0]) != elements<float>(random.results[1]));
}

TEST_CASE("zero and minus zero are different constants") {
  const Graph graph = graph_of({constant("plus", Tensor::scalar(0.0F)), constant("minus", Tensor::scalar(-0.0F))});
  CHECK(std::signbit(run_graph(graph, {}, {"plus", "minus"}).results[1].item<float>()));
}

TEST_CASE("arithmetic on shapes is done when a plan is bound, not when it runs") {
  const Graph graph = graph_of({placeholder("x"),
                                {"shape", "Shape", {"x"}},
                                {"twice", "AddV2", {"shape", "shape"}},
                                placeholder("value"),
                                {"y", "Fill", {"twice", "value"}}});
  const Outcome outcome = run_graph(graph, {{"x", random_floats({2, 3})}, {"value", Tensor::scalar(1.0F)}}, {"y"});
  CHECK(outcome.results[0].shape() == Shape{4, 6});
  CHECK(outcome.steps == Names{"y"});
}

TEST_CASE("padding, bias, batch norm, a residual and an activation fuse into the convolution") {
  const std::vector<Feed> feeds{{"x", random_floats({2, 9, 9, 5}, 3)}};
  const Outcome fused = run_graph(residual_block(), feeds, {"y"});
  const Outcome plain = run_graph(residual_block(), feeds, {"y"}, {}, {.optimize = false});
  CHECK(fused.steps == Names{"conv"});
  CHECK(plain.steps.size() == 6);
  CHECK(difference(fused.results[0], plain.results[0], {1e-6, 1e-6}) == "");
}

TEST_CASE("a tensor inside a fusable chain can still be fetched") {
  const std::vector<Feed> feeds{{"x", random_floats({1, 9, 9, 5}, 3)}};
  for (const char* inner : {"pad", "conv", "biased", "normal", "sum"}) {
    CAPTURE(inner);
    const Outcome fused = run_graph(residual_block(), feeds, {inner, "y"});
    const Outcome plain = run_graph(residual_block(), feeds, {inner, "y"}, {}, {.optimize = false});
    CHECK(difference(fused.results[0], plain.results[0], {1e-6, 1e-6}) == "");
    CHECK(difference(fused.results[1], plain.results[1], {1e-6, 1e-6}) == "");
  }
}

TEST_CASE("fusion keeps NaN, infinity and a guard against zero") {
  constexpr float infinity = std::numeric_limits<float>::infinity();
  constexpr float nan = std::numeric_limits<float>::quiet_NaN();
  const Graph graph = graph_of({placeholder("x", {3, 1}),
                                constant("one", Tensor::of<float>({1, 1}, {1})),
                                constant("tiny", Tensor::scalar(1e-9F)),
                                {"product", "MatMul", {"x", "one"}},
                                {"rest", "Sub", {"one", "product"}},
                                {"guarded", "AddV2", {"rest", "tiny"}},
                                {"y", "Relu", {"guarded"}}});
  const Outcome outcome = run_graph(graph, {{"x", Tensor::of<float>({3, 1}, {1, nan, -infinity})}}, {"y"});
  CHECK(difference(outcome.results[0], Tensor::of<float>({3, 1}, {1e-9F, nan, infinity})) == "");
}

TEST_CASE("a residual that could broadcast is not fused as if it could not") {
  const Graph graph = graph_of({placeholder("x", {unknown_dim, 2}),
                                placeholder("other", {unknown_dim, 2}),
                                constant("w", Tensor::of<float>({2, 2}, {1, 0, 0, 1})),
                                {"product", "MatMul", {"x", "w"}},
                                {"y", "AddV2", {"product", "other"}}});
  const std::vector<Feed> feeds{{"x", Tensor::of<float>({1, 2}, {1, 2})},
                                {"other", Tensor::of<float>({2, 2}, {10, 20, 30, 40})}};
  CHECK(elements<float>(run_graph(graph, feeds, {"y"}).results[0]) == std::vector<float>{11, 22, 31, 42});
}

TEST_CASE("a very deep graph overflows no stack") {
  constexpr int depth = 50'000;
  Graph graph = graph_of({constant("0", Tensor::scalar(1.0F))});
  for (int i = 1; i <= depth; ++i) graph.add({std::to_string(i), "Neg", {std::to_string(i - 1)}});
  const std::string last = std::to_string(depth);
  CHECK(run_graph(graph, {}, {last}).results[0].item<float>() == 1);
  CHECK(run_graph(graph, {{"1", Tensor::scalar(2.0F)}}, {last}).results[0].item<float>() == -2);
  CHECK(ShapeRefiner<FewKernels>(graph).constant(last).value_or(Tensor()).item<float>() == 1);
}

}  // namespace runnel::test
