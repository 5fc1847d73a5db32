// XLA's ops that take functions or constants. The recorded graph is that of test/fixtures/make_xla_ops.py.

#include "support/checks.hpp"
#include "support/graphs.hpp"

#include <runnel/runnel.hpp>

#include <filesystem>
#include <string>
#include <vector>

namespace runnel::test {
namespace {

Model recorded_xla_ops() { return load_model(std::filesystem::path(RUNNEL_TEST_DIR) / "fixtures/xla/xla_ops.pb"); }

std::vector<Tensor> numbered_constants(const Graph& graph, const std::string& prefix) {
  std::vector<Tensor> values;
  while (const Node* node = graph.find(prefix + std::to_string(values.size())))
    values.push_back(node->attributes.get<Tensor>("value"));
  return values;
}

std::vector<Feed> feeds_of_case(const Graph& graph, const std::string& scope) {
  std::vector<Feed> feeds;
  for (const Tensor& value : numbered_constants(graph, scope + "/given"))
    feeds.push_back({detail::format("{}/in{}", scope, feeds.size()), value});
  return feeds;
}

}  // namespace

TEST_CASE("XLA's convolution, gather, scatter, pad, reductions and sort give what XLA gave") {
  const Model model = recorded_xla_ops();
  const Session session(model, Options{.optimize = GENERATE(false, true)});
  for (int number = 0; number < 35; ++number) {
    const std::string scope = detail::format("case{}", number);
    const std::vector<Tensor> expected = numbered_constants(model.graph(), scope + "/expected");
    REQUIRE_FALSE(expected.empty());
    std::vector<std::string> outputs;
    while (outputs.size() < expected.size()) outputs.push_back(detail::format("{}/out{}", scope, outputs.size()));
    CAPTURE(scope);
    const std::vector<Tensor> results = session.run(feeds_of_case(model.graph(), scope), outputs);
    for (std::size_t i = 0; i < results.size(); ++i) CHECK(difference(results[i], expected[i]) == "");
  }
}

TEST_CASE("XlaPad names an input that must be a constant") {
  const Model model = recorded_xla_ops();
  std::vector<Feed> feeds = feeds_of_case(model.graph(), "case3");
  const std::string& interior = model.graph().find("case3/XlaPad")->inputs[4];
  feeds.push_back({interior, model.graph().find(interior)->attributes.get<Tensor>("value")});
  check_error([&] { Session(model).run(feeds, {"case3/out0"}); }, Code::unimplemented,
              {"padding_interior", "constant"});
}

TEST_CASE("A computation that is not elementwise is refused, since it is called on whole arrays") {
  Graph graph = graph_of({
      constant("x", Tensor::of<float>({2}, {1, 2})),
      constant("zero", Tensor::scalar(0.0F)),
      {"sum",
       "XlaVariadicReduceV2",
       {"x", "zero"},
       {{"dimensions_to_reduce", Dims{0}}, {"reducer", FunctionName{"f"}}}},
  });
  graph.add_function({.name = "f",
                      .arguments = {{"a", DType::float32}, {"b", DType::float32}},
                      .results = {{{"y", DType::float32}, "loss:output:0"}},
                      .body = graph_of({{"loss", "L2Loss", {"a"}}})});
  check_error([&] { Session(Model(graph)).run({}, {"sum"}); }, Code::unimplemented, {"L2Loss", "within a reduction"});
}

}  // namespace runnel::test
