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

}  // namespace runnel::test
