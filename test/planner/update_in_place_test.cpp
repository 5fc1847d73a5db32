// A language model's cache is updated where it lies.

#include "passes.hpp"

#include <runnel/graph/function.hpp>

namespace runnel::test {
namespace {

/// One step of two layers, as keras-hub writes it, on "cache" of [batch, layer, 2, token, 4]. It gives "y", the new
/// cache, and "attended". `sources` says from which layer each takes its part.
std::vector<Node> cached_step(std::array<int, 2> sources = {0, 1}) {
  const Attributes along_1{{"begin_mask", 1}, {"end_mask", 1}, {"shrink_axis_mask", 2}};
  std::vector<Node> nodes{integers("ones", {2}, {1, 1}),
                          integers("at0", {2}, {0, 0}),
                          integers("at1", {2}, {0, 1}),
                          integers("zero", {}, {0}),
                          {"start", "Pack", {"zero", "index", "zero"}}};
  std::string x = "x";
  for (const int layer : {0, 1}) {
    const std::string l = std::to_string(layer);
    nodes.push_back(
        {"layer" + l, "StridedSlice", {"cache", "at" + std::to_string(sources.at(layer)), "ones", "ones"}, along_1});
    nodes.push_back({"old_k" + l, "StridedSlice", {"layer" + l, "at0", "ones", "ones"}, along_1});
    nodes.push_back({"old_v" + l, "StridedSlice", {"layer" + l, "at1", "ones", "ones"}, along_1});
    nodes.push_back({"value" + l, "Tanh", {x}});
    nodes.push_back({"k" + l, "XlaDynamicUpdateSlice", {"old_k" + l, x, "start"}});
    nodes.push_back({"v" + l, "XlaDynamicUpdateSlice", {"old_v" + l, "value" + l, "start"}});
    nodes.push_back({"scores" + l, "Einsum", {x, "k" + l}, {{"equation", "bqd,bkd->bqk"}}});
    nodes.push_back({"weights" + l, "Softmax", {"scores" + l}});
    nodes.push_back(
        {x = layer == 0 ? "hidden" : "attended", "Einsum", {"weights" + l, "v" + l}, {{"equation", "bqk,bkd->bqd"}}});
    nodes.push_back({"pair" + l, "Pack", {"k" + l, "v" + l}, {{"axis", 1}}});
  }
  nodes.push_back({"y", "Pack", {"pair0", "pair1"}, {{"axis", 1}}});
  return nodes;
}

Graph with_cache_inputs(const std::vector<Node>& nodes) {
  Graph graph = graph_of({placeholder("cache", {unknown_dim, 2, 2, unknown_dim, 4}),
                          placeholder("x", {unknown_dim, 1, 4}),
                          {"index", "Placeholder", {}, {{"dtype", DType::int32}, {"shape", PartialShape()}}}});
  for (const Node& node : nodes) graph.add(node);
  return graph;
}

std::vector<Feed> cache_feeds(Index batch, int index) {
  return {{"cache", random_floats({batch, 2, 2, 5, 4})},
          {"x", random_floats({batch, 1, 4}, 2)},
          {"index", Tensor::scalar(index)}};
}

void check_cache_results(const Graph& graph, const std::vector<Feed>& feeds, const std::vector<std::string>& fetches) {
  const Model model(graph);
  const std::vector<Tensor> expected = Session(model, Options{.optimize = false}).run(feeds, fetches);
  const std::vector<Tensor> got = Session(model).run(feeds, fetches);
  for (std::size_t i = 0; i < got.size(); ++i) CHECK(difference(got[i], expected[i], {1e-5, 1e-5}) == "");
  CHECK(difference(feeds[0].value, random_floats(feeds[0].value.shape())) == "");
}

std::string cache_ir(const Graph& graph) {
  return Session(Model(graph)).to_ir({{"cache", "x", "index"}, {"y", "attended"}});
}

/// Runs the step for the indices up to "index". `other` is a second value that the loop carries, to get the next of.
Graph generation_loop(const std::string& other) {
  const std::vector<Function::Argument> arguments{{"index", DType::int32},
                                                  {"count", DType::int32},
                                                  {"cache", DType::float32},
                                                  {"x", DType::float32},
                                                  {"other", DType::float32}};
  const auto source = [&](const std::string& name) {
    return std::ranges::count(arguments, name, &Function::Argument::name) > 0 ? name : name + ":output:0";
  };
  std::vector<Node> nodes = cached_step();
  nodes.insert(nodes.end(), {integers("one", {}, {1}), {"next", "AddV2", {"index", "one"}}});
  Function body{"body", arguments};
  for (Node& node : nodes) {
    std::ranges::transform(node.inputs, node.inputs.begin(), source);
    body.body.add(node);
  }
  for (const std::string& result : std::vector<std::string>{"next", "count", "y", "attended", other})
    body.results.push_back({arguments[body.results.size()], source(result)});
  Function condition{"condition", arguments, {{{"goes_on", DType::boolean}, "less:z:0"}}};
  condition.body.add({"less", "Less", {"index", "count"}});
  Graph graph = with_cache_inputs({integers("zero", {}, {0}),
                                   {"loop",
                                    "While",
                                    {"zero", "index", "cache", "x", "cache"},
                                    {{"cond", FunctionName{"condition"}}, {"body", FunctionName{"body"}}}}});
  graph.add_function(body);
  graph.add_function(condition);
  return graph;
}

}  // namespace

TEST_CASE("the parts of a cache are updated and read in place") {
  const Graph graph = with_cache_inputs(cached_step());
  const std::string ir = cache_ir(graph);
  CAPTURE(ir);
  CHECK(ir.find("StridedSlice") == std::string::npos);
  CHECK(ir.find("_TakePart") == std::string::npos);
  CHECK(ir.find("value_part = [-1, 1, 1, -1, -1]") != std::string::npos);
  for (const Index batch : {1, 3}) {
    for (const int index : {-1, 2, 9}) check_cache_results(graph, cache_feeds(batch, index), {"y", "attended"});
  }
}

TEST_CASE("a part of a cache that is also needed by itself, old or new, keeps its value") {
  const Graph graph = with_cache_inputs(cached_step());
  for (const char* part : {"old_k1", "k0", "pair0", "layer1", "cache"})
    check_cache_results(graph, cache_feeds(2, 1), {"y", part});
}

TEST_CASE("a cache whose parts change places is stacked as it is written") {
  const Graph graph = with_cache_inputs(cached_step({1, 0}));
  check_cache_results(graph, cache_feeds(2, 1), {"y", "attended"});
  CHECK(cache_ir(graph).find("Pack(") != std::string::npos);
}

TEST_CASE("a prepared call updates a cache that is both its input and its output") {
  const Model model(with_cache_inputs(cached_step()));
  std::vector<Feed> feeds = cache_feeds(2, 3);
  const std::vector<Tensor> expected = Session(model, Options{.optimize = false}).run(feeds, {"y", "attended"});
  const Session session(model);
  const PreparedCall call = session.prepare(
      {.feeds = {{"cache", {2, 2, 2, 5, 4}}, {"x", {2, 1, 4}}, {"index", {}}}, .fetches = {"y", "attended"}});
  const std::span<float> cache = feeds[0].value.mutable_values<float>();
  const std::span<float> x = feeds[1].value.mutable_values<float>();
  call.run({cache, x, feeds[2].value}, {cache, x});
  CHECK(difference(feeds[0].value, expected[0], {1e-5, 1e-5}) == "");
  CHECK(difference(feeds[1].value, expected[1], {1e-5, 1e-5}) == "");
}

TEST_CASE("a loop updates the cache that it carries, unless it keeps the old one too") {
  const Graph graph = generation_loop(GENERATE("other", "cache", "y"));
  for (const int count : {0, 1, 4}) check_cache_results(graph, cache_feeds(2, count), {"loop:2", "loop:3", "loop:4"});
}

}  // namespace runnel::test
