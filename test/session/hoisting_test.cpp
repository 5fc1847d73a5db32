#include "support/checks.hpp"
#include "support/kernels.hpp"
#include "support/programs.hpp"

#include <algorithm>

namespace runnel::test {
namespace {

/// h = tanh(x[i] * w + b + h * u), for the first n items of x.
Graph recurrent_layer(const PartialShape& x, const Shape& w, bool transposes_x = false) {
  const Arguments state{{"i", DType::int32}, {"h", DType::float32}, {"items", DType::variant}, {"n", DType::int32}};
  const Attributes floats{{"element_dtype", DType::float32}};
  Graph graph = graph_of(
      {placeholder("x", x),
       placeholder("h"),
       placeholder("n", {}, DType::int32),
       constant("0", Tensor::scalar(0)),
       constant("any", Tensor::scalar(-1)),
       {"items", "TensorListFromTensor", {"x", "any"}, floats},
       {"loop", "While", {"0", "h", "items", "n"}, {{"cond", FunctionName{"more"}}, {"body", FunctionName{"trip"}}}}});
  graph.add_function(
      function_of("more", state, {{"more", DType::boolean}}, {"less:z:0"}, {{"less", "Less", {"i", "n"}}}));
  graph.add_function(
      function_of("trip", state, state, {"next:z:0", "state:y:0", "items", "n"},
                  {constant("1", Tensor::scalar(1)),
                   constant("any", Tensor::scalar(-1)),
                   constant("w", random_floats(w)),
                   constant("u", random_floats({4, 4})),
                   {"next", "AddV2", {"i", "1:output:0"}},
                   {"item", "TensorListGetItem", {"items", "i", "any:output:0"}, floats},
                   {"projected", "MatMul", {"item:item:0", "w:output:0"}, {{"transpose_a", transposes_x}}},
                   constant("b", random_floats({4})),
                   {"biased", "BiasAdd", {"projected:product:0", "b:output:0"}},
                   {"recurrent", "MatMul", {"h", "u:output:0"}},
                   {"sum", "AddV2", {"biased:output:0", "recurrent:product:0"}},
                   {"state", "Tanh", {"sum:z:0"}}}));
  return graph;
}

std::vector<Feed> sequence(const Shape& shape, int trips) {
  return {{"x", random_floats(shape)}, {"h", random_floats({shape[1], 4})}, {"n", Tensor::scalar(trips)}};
}

/// Checks the result against the graph as it is written, and returns how many products ran.
Index products_in(const Graph& graph, const std::vector<Feed>& feeds) {
  RunMetadata metadata;
  const Tensor h = SmallSession(Model(graph)).run(feeds, {"loop:1"}, {}, {.metadata = &metadata})[0];
  CHECK(difference(h, run_graph(graph, feeds, {"loop:1"}, {}, {.optimize = false}).results[0], {0, 1e-6}) == "");
  return std::ranges::count(metadata.step_stats, "MatMul",
                            [](const TraceEvent& step) { return step.label->nodes[0].op; });
}

}  // namespace

TEST_CASE("a loop's products of its input become one before it") {
  const Graph graph = recurrent_layer({unknown_dim, unknown_dim, 3}, {3, 4});
  CHECK(products_in(graph, sequence({5, 2, 3}, 5)) == 1 + 5);
  CHECK(products_in(graph, sequence({5, 7, 3}, 2)) == 1 + 2);
  CHECK(products_in(graph, sequence({0, 2, 3}, 0)) == 0);
  check_error([&] { run_graph(graph, sequence({2, 1, 3}, 3), {"loop:1"}); }, Code::invalid_argument,
              {"index 2 is outside a list of 2 items"});
}

TEST_CASE("the bias of such a product goes with it") {
  const std::string plan = SmallSession(Model(recurrent_layer({5, 2, 3}, {3, 4}))).to_ir({{"x", "h", "n"}, {"loop:1"}});
  CHECK(plan.find("MatMul+BiasAdd(") < plan.find("loop("));
}

TEST_CASE("a product stays in its loop if it mixes rows, or could fail") {
  CHECK(products_in(recurrent_layer({5, 3, 3}, {3, 4}, true), sequence({5, 3, 3}, 5)) == 5 + 5);
  CHECK(products_in(recurrent_layer({5, 2, unknown_dim}, {3, 4}), sequence({5, 2, 9}, 0)) == 0);
  CHECK(products_in(recurrent_layer({5, 2, 9}, {3, 4}), sequence({5, 2, 9}, 0)) == 0);
}

}  // namespace runnel::test
