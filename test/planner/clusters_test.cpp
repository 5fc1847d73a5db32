// Which clusters are formed once for a plan, and which wait for the sizes.

#include "passes.hpp"

namespace runnel::test {
namespace {

using detail::FuseClusters;

Graph layer_norm(const PartialShape& shape) {
  const Attributes keep{{"keep_dims", true}};
  return graph_of({placeholder("x", shape),
                   integers("last", {}, {-1}),
                   constant("epsilon", Tensor::scalar(0.5F)),
                   {"mean", "Mean", {"x", "last"}, keep},
                   {"centred", "Sub", {"x", "mean"}},
                   {"square", "Square", {"centred"}},
                   {"variance", "Mean", {"square", "last"}, keep},
                   {"shifted", "AddV2", {"variance", "epsilon"}},
                   {"scale", "Rsqrt", {"shifted"}},
                   {"y", "Mul", {"centred", "scale"}}});
}

Graph gated_product() {
  return graph_of({placeholder("x", {unknown_dim, 4}),
                   constant("w", random_floats({4, 6}, 2)),
                   {"product", "MatMul", {"x", "w"}},
                   {"gate", "Sigmoid", {"product"}},
                   {"y", "Mul", {"product", "gate"}}});
}

Graph scaled_by(const PartialShape& other) {
  return graph_of({placeholder("x", {unknown_dim, 3, unknown_dim, unknown_dim}),
                   placeholder("s", other),
                   {"squashed", "Tanh", {"x"}},
                   {"scaled", "Mul", {"squashed", "s"}},
                   {"y", "AddV2", {"scaled", "x"}}});
}

}  // namespace

TEST_CASE("a cluster is formed before its sizes are known, and serves them all") {
  const Graph graph = layer_norm({unknown_dim, unknown_dim, 40});
  CHECK(after<FuseClusters>(graph) == R"(
program(%0: float32[?0, ?1, 40] "x") {
  %1: float32[?0, ?1, 40] = _Cluster<Mean+Sub+Square+Mean+AddV2+Rsqrt+Mul>(%0, 0.5) "mean"
  return %1
}
)");
  // 1009 and 1013 are the primes that stand for the two symbols.
  for (const Shape& shape : {Shape{1, 1, 40}, {3, 1, 40}, {1, 7, 40}, {0, 7, 40}, {1013, 2, 40}, {2, 1009, 40}}) {
    check_optimized(graph, {{"x", random_floats(shape)}});
  }
}

TEST_CASE("a cluster takes float64, a comparison, Select and Cast, but no comparison of integers") {
  const Graph graph = graph_of({placeholder("ids", {unknown_dim, 8}, DType::int32),
                                integers("padding", {}, {0}),
                                constant("one", Tensor::scalar(1.0)),
                                {"is_real", "NotEqual", {"ids", "padding"}},
                                {"x", "Cast", {"ids"}, {{"SrcT", DType::int32}, {"DstT", DType::float64}}},
                                {"is_large", "Greater", {"x", "one"}},
                                {"both", "LogicalAnd", {"is_real", "is_large"}},
                                {"y", "SelectV2", {"both", "x", "one"}}});
  CHECK_THAT(after<FuseClusters>(graph), has_text("bool[?0, 8] = NotEqual(") &&
                                             has_text("float64[?0, 8] = _Cluster<Cast+Greater+LogicalAnd+SelectV2>("));
  for (const Index rows : {0, 1}) check_optimized(graph, {{"ids", Tensor(DType::int32, {rows, 8})}});
  check_optimized(graph, {{"ids", Tensor::of<int>({1, 8}, {0, 1, 2, 3, -4, 0, 6, 7})}});
}

TEST_CASE("a known size is never taken for a symbol") {
  check_optimized(layer_norm({unknown_dim, 1009, 8}), {{"x", random_floats({3, 1009, 8})}});
}

TEST_CASE("a cluster of unknown size goes into the epilogue of its product") {
  CHECK(after<FuseClusters>(gated_product()) == R"(
program(%0: float32[?0, 4] "x") {
  %1: float32[?0, 6] = MatMul+Sigmoid+Mul(%0, float32[4, 6]) "product"
  return %1
}
)");
  for (const Index rows : {0, 1, 50}) check_optimized(gated_product(), {{"x", random_floats({rows, 4})}});
}

TEST_CASE("a cluster that broadcasts between unknown sizes serves sizes of 1 too") {
  const Graph graph = scaled_by({3, 1, 1});
  CHECK(changes<FuseClusters>(graph));
  for (const Shape& shape : {Shape{1, 3, 1, 1}, {2, 3, 1, 1}, {1, 3, 2, 1}, {5, 3, 1, 2}, {2, 3, 70, 90}}) {
    check_optimized(graph, {{"x", random_floats(shape)}, {"s", random_floats({3, 1, 1}, 2)}});
  }
}

TEST_CASE("a cluster waits for the sizes if the symbols do not tell enough") {
  const Graph long_rows = layer_norm({2, unknown_dim});
  const Graph may_broadcast = scaled_by({unknown_dim, 3, 1, 1});
  CHECK_FALSE(changes<FuseClusters>(long_rows));
  CHECK_FALSE(changes<FuseClusters>(may_broadcast));
  CHECK_THAT(Session(Model(long_rows)).to_ir(request_for_y(long_rows), {.shapes = {{2, 64}}}),
             has_text("_Cluster<Mean+Sub+Square+Mean+AddV2+Rsqrt+Mul>"));
  CHECK_THAT(
      Session(Model(may_broadcast)).to_ir(request_for_y(may_broadcast), {.shapes = {{2, 3, 8, 8}, {1, 3, 1, 1}}}),
      has_text("_Cluster<Tanh+Mul+AddV2>"));
}

TEST_CASE("a row of unknown length is not hidden by a longer one that is known") {
  for (const char* reduction : {"Mean", "Max"}) {
    const Graph graph = graph_of({placeholder("a", {2, 2048}),
                                  placeholder("b", {2, unknown_dim}),
                                  integers("last", {}, {1}),
                                  {"p", "Sum", {"a", "last"}},
                                  {"q", reduction, {"b", "last"}},
                                  {"y", "Mul", {"p", "q"}}});
    for (const Index length : {0, 5, 30'000}) {
      check_optimized(graph, {{"a", random_floats({2, 2048})}, {"b", random_floats({2, length}, 2)}}, {1e-4, 1e-4});
    }
  }
}

TEST_CASE("a spectrum is not taken to be as long as its signal") {
  const Graph graph = graph_of({placeholder("x", {unknown_dim}),
                                {"length", "Shape", {"x"}},
                                {"spectrum", "RFFT", {"x", "length"}},
                                {"magnitude", "ComplexAbs", {"spectrum"}},
                                {"bins", "Shape", {"magnitude"}},
                                {"y", "Reshape", {"magnitude", "bins"}}});
  check_optimized(graph, {{"x", random_floats({8})}});
}

TEST_CASE("a cluster whose size depends on the data is still one step") {
  const Graph graph = graph_of({placeholder("x", {6}),
                                {"places", "Where", {"x"}},
                                {"picked", "GatherNd", {"x", "places"}},
                                {"squashed", "Tanh", {"picked"}},
                                {"y", "Mul", {"squashed", "picked"}}});
  CHECK(changes<FuseClusters>(graph));
  check_optimized(graph, {{"x", Tensor::of<float>({6}, {0, 1, 2, 0, 3, 0})}});
  check_optimized(graph, {{"x", Tensor(DType::float32, {6})}});
}

}  // namespace runnel::test
