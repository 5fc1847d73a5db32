#include "support/checks.hpp"
#include "support/graphs.hpp"

#include <runnel/graph/graph.hpp>

namespace runnel::test {

TEST_CASE("a graph finds its nodes by name, and refuses a second of one name") {
  Graph graph = graph_of({placeholder("x"), {"y", "Relu", {"x"}}});
  CHECK(graph.find("y")->op == "Relu");
  CHECK(graph.find("z") == nullptr);
  check_error([&] { graph.add({"x", "NoOp"}); }, Code::invalid_argument, {"two nodes", "\"x\""});
  CHECK(graph.nodes().size() == 2);
}

TEST_CASE("an attribute is read only as what it is") {
  const Attributes attributes{{"padding", "SAME"}, {"strides", Dims{1, 2}}, {"none", Dims{}}};
  CHECK(attributes.get<std::string>("padding") == "SAME");
  CHECK(attributes.get<std::vector<float>>("none").empty());
  check_error([&] { attributes.get<float>("strides"); }, Code::invalid_argument,
              {"strides", "a float", "a list of integers"});
  check_error([&] { attributes.get<bool>("other"); }, Code::invalid_argument, {"other", "missing"});
}

TEST_CASE("a node keeps its position, and the name of one that is taken back is free") {
  Graph graph = graph_of({placeholder("x"), {"y", "Relu", {"x"}}, {"z", "Neg", {"y"}}});
  graph.truncate(1);
  CHECK_FALSE(graph.position("y"));
  graph.add({"z", "Tanh", {"x"}});
  CHECK(graph.position("x") == 0);
  CHECK(graph.position("z") == 1);
  CHECK(graph.find("z")->op == "Tanh");
}

}  // namespace runnel::test
