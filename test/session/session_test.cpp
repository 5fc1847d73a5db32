#include "support/checks.hpp"
#include "support/graphs.hpp"
#include "support/kernels.hpp"

#include <atomic>
#include <thread>

namespace runnel::test {
namespace {

Model dense_layer() {
  return Model(graph_of({placeholder("x", {unknown_dim, 2}),
                         constant("w", Tensor::of<float>({2, 2}, {1, 2, 3, -4})),
                         {"product", "MatMul", {"x", "w"}},
                         {"y", "Relu", {"product"}}}));
}

Tensor filled(const Shape& shape, float value) {
  return Tensor::of<float>(shape, std::vector<float>(shape.size(), value));
}

}  // namespace

TEST_CASE("any tensor can be fed or fetched") {
  const SmallSession session(dense_layer());
  const Tensor row = Tensor::of<float>({1, 2}, {1, 1});
  const std::vector<Tensor> all = session.run({{"x:0", row}}, {"y", "product:0", "x", "w", "y"});
  CHECK(elements<float>(all[0]) == std::vector<float>{4, 0});
  CHECK(elements<float>(all[1]) == std::vector<float>{4, -2});
  CHECK(elements<float>(all[2]) == std::vector<float>{1, 1});
  CHECK(all[3].shape() == Shape{2, 2});
  CHECK(elements<float>(all[4]) == std::vector<float>{4, 0});
  CHECK(session.run({{"product", Tensor::scalar(7.0F)}}, {"y"})[0].item<float>() == 7);
  CHECK(elements<float>(session.run({{"x", row}, {"w", filled({2, 1}, 3)}}, {"y"})[0]) == std::vector<float>{6});
}

TEST_CASE("one output of a node can be fed while another is computed") {
  const Graph graph = graph_of({constant("axis", Tensor::scalar(0)),
                                constant("pair", Tensor::of<float>({2}, {1, 2})),
                                {"halves", "Split", {"axis", "pair"}, {{"num_split", Index{2}}}},
                                {"y", "Sub", {"halves:1", "halves"}}});
  CHECK(run_graph(graph, {{"halves:1", filled({1}, 10)}}, {"y"}).results[0].item<float>() == 9);
}

TEST_CASE("a placeholder with a default need not be fed") {
  const Graph graph = graph_of({constant("one", Tensor::scalar(1.0F)), {"rate", "PlaceholderWithDefault", {"one"}}});
  CHECK(run_graph(graph, {}, {"rate"}).results[0].item<float>() == 1);
  CHECK(run_graph(graph, {{"rate", Tensor::scalar(2.0F)}}, {"rate"}).results[0].item<float>() == 2);
}

TEST_CASE("feeds are never written to, and results are the caller's own") {
  const SmallSession session(Model(graph_of({placeholder("x"),
                                             constant("c", filled({4}, 1)),
                                             constant("dims", Tensor::of<int>({1}, {4})),
                                             {"a", "Neg", {"x"}},
                                             {"view", "Reshape", {"a", "dims"}}})));
  const Tensor x = filled({2, 2}, 1);
  const std::vector<std::string> fetches{"x", "c", "a", "view", "a"};
  std::vector<Tensor> first = session.run({{"x", x}}, fetches);
  for (std::size_t i = 0; i < first.size(); ++i) first[i].mutable_values<float>()[0] = static_cast<float>(10 + i);
  const std::vector<Tensor> second = session.run({{"x", x}}, fetches);
  for (std::size_t i = 0; i < first.size(); ++i) {
    CHECK(first[i].values<float>()[0] == static_cast<float>(10 + i));
    CHECK(second[i].values<float>()[0] == (i < 2 ? 1 : -1));
  }
}

TEST_CASE("a value is not overwritten while a view of it is still needed") {
  const Graph graph = graph_of({placeholder("x"),
                                constant("dims", Tensor::of<int>({1}, {2})),
                                {"a", "Neg", {"x"}},
                                {"view", "Reshape", {"a", "dims"}},
                                {"b", "Relu", {"a"}},
                                {"y", "Sub", {"b", "view"}}});
  const Outcome outcome = run_graph(graph, {{"x", Tensor::of<float>({2}, {1, -2})}}, {"y"});
  CHECK(elements<float>(outcome.results[0]) == std::vector<float>{1, 0});
}

TEST_CASE("one session takes more shapes than it keeps bound") {
  const SmallSession session(dense_layer());
  for (int round = 0; round < 2; ++round) {
    for (Index rows = 0; rows < 50; ++rows) {
      CHECK(difference(session.run({{"x", filled({rows, 2}, 0)}}, {"y"})[0], filled({rows, 2}, 0)) == "");
    }
  }
}

TEST_CASE("shapes that depend on the data are settled in each run") {
  const SmallSession session(Model(graph_of({placeholder("x"), {"at", "Where", {"x"}}, {"y", "Neg", {"at"}}})));
  const auto run = [&](std::initializer_list<float> x) {
    return elements<Index>(session.run({{"x", Tensor::of<float>({3}, x)}}, {"y"})[0]);
  };
  CHECK(run({0, 1, 1}) == Dims{-1, -2});
  CHECK(run({0, 0, 0}).empty());
  CHECK(run({0, 0, 1}) == Dims{-2});
}

TEST_CASE("targets and the sources of control edges run") {
  const Graph graph = graph_of({placeholder("ok", {}, DType::boolean),
                                constant("why", Tensor::scalar<std::string>("out of socks")),
                                {"check", "Assert", {"ok", "why"}},
                                {"group", "NoOp", {"^check"}},
                                {"y", "Identity", {"why", "^group"}}});
  const std::vector<Feed> failing{{"ok", Tensor::scalar(false)}};
  check_error([&] { run_graph(graph, failing, {"y"}); }, Code::invalid_argument, {"\"check\"", "out of socks"});
  check_error([&] { run_graph(graph, failing, {}, {"group"}); }, Code::invalid_argument, {"out of socks"});
  CHECK(run_graph(graph, {{"ok", Tensor::scalar(true)}}, {"y"}).results[0].item<std::string>() == "out of socks");
}

TEST_CASE("a random op goes on from run to run, and starts anew in each session") {
  const Attributes seeded{{"dtype", DType::float32}, {"seed", Index{1}}, {"seed2", Index{2}}};
  const Model model(graph_of({constant("dims", Tensor::of<int>({1}, {4})), {"r", "RandomUniform", {"dims"}, seeded}}));
  const SmallSession session(model);
  const std::vector<float> first = elements<float>(session.run({}, {"r"})[0]);
  CHECK(elements<float>(session.run({}, {"r", "dims"})[0]) != first);
  CHECK(elements<float>(SmallSession(model).run({}, {"r"})[0]) == first);
}

TEST_CASE("several threads run one session at once") {
  const SmallSession session(dense_layer());
  std::atomic<int> wrong = 0;
  std::vector<std::jthread> threads;
  for (int id = 1; id <= 4; ++id) {
    threads.emplace_back([&, value = static_cast<float>(id)] {
      for (Index i = 0; i < 300; ++i) {
        const Index rows = 1 + i % 40;
        const Tensor y = session.run({{"x", filled({rows, 2}, value)}}, {i % 2 == 0 ? "y" : "product"})[0];
        wrong += static_cast<int>(y.shape()[0] != rows || y.values<float>()[2 * rows - 2] != 4 * value);
      }
    });
  }
  threads.clear();
  CHECK(wrong == 0);
}

TEST_CASE("without the check of feeds, a plan follows the shape that is fed") {
  const Graph graph = graph_of({placeholder("x", {1, 2}), {"shape", "Shape", {"x"}}});
  const std::vector<Feed> feeds{{"x", Tensor(DType::float32, {3, 2})}};
  check_error([&] { run_graph(graph, feeds, {"shape"}); }, Code::invalid_argument, {"[1, 2]", "[3, 2]"});
  const Outcome unchecked = run_graph(graph, feeds, {"shape"}, {}, {.checks_feed_shapes = false});
  CHECK(elements<int>(unchecked.results[0]) == std::vector{3, 2});
}

}  // namespace runnel::test
