#include "support/checks.hpp"
#include "support/graphs.hpp"
#include "support/kernels.hpp"

namespace runnel::test {
namespace {

/// Flattens as Keras does: to [shape(x)[0], 3 * 4].
Graph flatten() {
  return graph_of({placeholder("x", {unknown_dim, 3, 4}),
                   {"shape", "Shape", {"x"}},
                   constant("0", Tensor::of<int>({1}, {0})),
                   constant("1", Tensor::of<int>({1}, {1})),
                   {"batch", "StridedSlice", {"shape", "0", "1", "1"}, {{"shrink_axis_mask", Index{1}}}},
                   constant("3", Tensor::scalar(3)),
                   constant("4", Tensor::scalar(4)),
                   {"width", "Mul", {"3", "4"}},
                   {"target", "Pack", {"batch", "width"}},
                   {"y", "Reshape", {"x", "target"}}});
}

}  // namespace

TEST_CASE("the refiner follows partly known shapes, and evaluates what they depend on") {
  const Graph graph = flatten();
  ShapeRefiner<FewKernels> refiner(graph);
  CHECK(refiner.shape("y") == PartialShape{unknown_dim, 12});
  CHECK(refiner.dtype("y") == DType::float32);
  CHECK(refiner.constant("width").value_or(Tensor()).item<int>() == 12);
  CHECK_FALSE(refiner.constant("target"));
}

TEST_CASE("an assumed shape carries through") {
  const Graph graph = flatten();
  ShapeRefiner<FewKernels> refiner(graph, {{"x", {5, 3, 4}}});
  CHECK(refiner.shape("y") == PartialShape{5, 12});
  CHECK(elements<int>(refiner.constant("target").value_or(Tensor())) == std::vector{5, 12});
}

TEST_CASE("the refiner knows nothing of unknown ops, and goes on after an error") {
  Graph graph = flatten();
  graph.add({"mystery", "Mystery", {"x"}});
  graph.add({"clash", "MatMul", {"y", "x"}});
  ShapeRefiner<FewKernels> refiner(graph);
  CHECK_FALSE(refiner.shape("mystery").has_rank());
  check_error([&] { refiner.shape("clash"); }, Code::invalid_argument, {"\"clash\"", "[?, 3, 4]"});
  CHECK(refiner.shape("shape") == PartialShape{3});
}

TEST_CASE("the refiner follows a graph that grows, and checks a node that has no output") {
  Graph graph = flatten();
  ShapeRefiner<FewKernels> refiner(graph);
  CHECK(refiner.shape("y").rank() == 2);
  for (int i = 0; i < 100; ++i) {
    graph.add({std::to_string(i + 10), "Neg", {graph.nodes().back().name}});
    CHECK(refiner.shape(graph.nodes().back().name) == PartialShape{unknown_dim, 12});
  }
  graph.add({"assert", "Assert", {"x"}});
  check_error([&] { refiner.check("^assert"); }, Code::invalid_argument, {"\"assert\""});
}

}  // namespace runnel::test
