// Small graphs that TensorFlow would not write, and that ask for endless work, much memory or a wrong type.

#include "support/checks.hpp"
#include "support/graphs.hpp"
#include "support/programs.hpp"

#include <runnel/runnel.hpp>

#include <string>
#include <vector>

namespace runnel::test {
namespace {

constexpr Index vast = Index{1} << 40;

Tensor result_of(const Graph& graph, const Limits& limits = {}) {
  return Session(Model(graph, limits)).run({}, {"y"})[0];
}

Node int64_scalar(const char* name, Index value) { return constant(name, Tensor::scalar(value)); }

}  // namespace

TEST_CASE("a stack keeps a tensor without elements") {
  const Graph graph = graph_of({constant("size", Tensor::scalar(-1)),
                                constant("empty", Tensor(DType::float32, {0, 3})),
                                {"stack", "StackV2", {"size"}, {{"elem_type", DType::float32}}},
                                {"push", "StackPushV2", {"stack", "empty"}},
                                {"y", "StackPopV2", {"stack", "^push"}, {{"elem_type", DType::float32}}}});
  CHECK(result_of(graph).shape() == Shape{0, 3});
}

TEST_CASE("handles cannot nest so deep that ending them would use up the stack") {
  const auto nested = [](int depth) {
    Graph graph = graph_of({{"0", "OptionalNone"}, {"y", "OptionalHasValue", {std::to_string(depth)}}});
    for (int i = 1; i <= depth; ++i) graph.add({std::to_string(i), "OptionalFromValue", {std::to_string(i - 1)}});
    return result_of(graph).item<bool>();
  };
  CHECK(nested(500));
  check_error([&] { nested(1100); }, Code::resource_exhausted, {"nest", "1024"});
}

TEST_CASE("an If chooses by its condition, whatever other attributes it has") {
  const Arguments x{{"x", DType::float32}};
  Node choice = if_node("y", {"no", "x"}, "negate", "keep");
  choice.attributes.set("branches", std::vector{FunctionName{"negate"}});
  Graph graph = graph_of({constant("no", Tensor::scalar(false)), constant("x", Tensor::scalar(2.0F)), choice});
  graph.add_function(function_of("negate", x, x, {"n:y:0"}, {{"n", "Neg", {"x"}}}));
  graph.add_function(function_of("keep", x, x, {"x"}, {}));
  CHECK(result_of(graph).item<float>() == 2);
}

TEST_CASE("a vast axis beside an empty one takes no time") {
  CHECK(result_of(
            graph_of({constant("indices", Tensor(DType::int64, {vast, 0})),
                      constant("shape", Tensor(DType::int64, {0})),
                      int64_scalar("value", 7),
                      int64_scalar("zero", 0),
                      {"y", "SparseToDense", {"indices", "shape", "value", "zero"}, {{"validate_indices", false}}}}))
            .item<Index>() == 7);
  const Attributes window{{"strides", Dims{1, 1, 1, 1}}, {"padding", std::string("SAME")}};
  CHECK(elements<float>(result_of(
            graph_of({constant("images", Tensor(DType::float32, {1, vast, 0, 1})),
                      constant("sizes", Tensor::of<int>({4}, {1, 1, 1, 1})),
                      {"y", "DepthwiseConv2dNativeBackpropFilter", {"images", "sizes", "images"}, window}}))) ==
        std::vector<float>{0});
}

TEST_CASE("text that a table or a variable repeats keeps to the limits") {
  const Limits limits{.tensor_bytes = 1U << 20U};
  const Node text = constant("text", Tensor::of<std::string>({1}, {std::string(10'000, 'a')}));
  const Node zeros = constant("zeros", Tensor(DType::int64, {1000}));
  const Graph table =
      graph_of({text,
                zeros,
                constant("key", Tensor(DType::int64, {1})),
                constant("none", Tensor(DType::string, {})),
                {"table", "HashTableV2", {}, {{"key_dtype", DType::int64}, {"value_dtype", DType::string}}},
                {"fill", "LookupTableImportV2", {"table", "key", "text"}},
                {"y", "LookupTableFindV2", {"table", "zeros", "none", "^fill"}}});
  check_error([&] { result_of(table, limits); }, Code::resource_exhausted, {"tensor_bytes"});
  const Graph variable = graph_of({zeros,
                                   constant("text", Tensor::scalar(std::string(10'000, 'a'))),
                                   constant("blank", Tensor(DType::string, {1, 1000})),
                                   {"variable", "VarHandleOp", {}, {{"dtype", DType::string}}},
                                   {"fill", "AssignVariableOp", {"variable", "blank"}},
                                   {"spread", "ResourceScatterUpdate", {"variable", "zeros", "text", "^fill"}},
                                   {"y", "Identity", {"zeros", "^spread"}}});
  check_error([&] { result_of(variable, limits); }, Code::resource_exhausted, {"tensor_bytes"});
}

TEST_CASE("a table that a kernel makes for itself keeps to the limits") {
  const Graph graph = graph_of({constant("image", Tensor(DType::uint8, {1, 1, 1, 1})),
                                constant("size", Tensor::of<int>({2}, {1, 500'000})),
                                {"y", "ResizeNearestNeighbor", {"image", "size"}}});
  CHECK(result_of(graph).size() == 500'000);
  check_error([&] { result_of(graph, {.total_bytes = 2U << 20U}); }, Code::resource_exhausted, {"total_bytes"});
}

TEST_CASE("elements with different numbers of components are not batched") {
  const Attributes numbers{{"output_types", std::vector{DType::int64}},
                           {"output_shapes", std::vector{PartialShape::unknown()}}};
  Node each{"each", "FlatMapDataset", {"range"}, numbers};
  each.attributes.set("f", FunctionName{"either"});
  Graph graph = graph_of({int64_scalar("0", 0),
                          int64_scalar("1", 1),
                          int64_scalar("2", 2),
                          {"range", "RangeDataset", {"0", "2", "1"}, numbers},
                          each,
                          {"batches", "BatchDataset", {"each", "2"}, numbers},
                          {"y", "DatasetToSingleElement", {"batches"}, numbers}});
  const Arguments i{{"i", DType::int64}};
  const Arguments dataset{{"dataset", DType::variant}};
  graph.add_function(function_of("either", i, dataset, {"n:output:0"}, {if_node("n", {"i", "i"}, "single", "pair")}));
  graph.add_function(function_of("single", i, dataset, {"n:handle:0"}, {{"n", "TensorDataset", {"i"}}}));
  graph.add_function(function_of("pair", i, dataset, {"n:handle:0"}, {{"n", "TensorDataset", {"i", "i"}}}));
  check_error([&] { result_of(graph); }, Code::invalid_argument, {"components"});
}

TEST_CASE("a long pattern is refused before it is compiled") {
  const Graph graph =
      graph_of({constant("text", Tensor::scalar<std::string>("a")),
                {"y", "StaticRegexFullMatch", {"text"}, {{"pattern", '[' + std::string(20'000, 'a') + ']'}}}});
  check_error([&] { result_of(graph); }, Code::resource_exhausted, {"16384"});
}

}  // namespace runnel::test
