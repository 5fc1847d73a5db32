#include "../../detail/graph/instantiate.hpp"
#include "../../detail/graph/name_scope.hpp"
#include "../../detail/graph/post_order.hpp"
#include "support/checks.hpp"

#include <runnel/graph/endpoints.hpp>

namespace runnel::test {

TEST_CASE("a graph's ends are its placeholders, and the nodes that nothing reads") {
  Graph graph;
  graph.add({"x", "Placeholder"});
  graph.add({"rate", "PlaceholderWithDefault", {"x"}});
  graph.add({"parts", "Split", {"x"}});
  graph.add({"y", "Relu", {"parts:1"}});
  CHECK(output_names(graph) == std::vector<std::string>{"y"});
  CHECK(is_input(*graph.find("rate")));
  CHECK_FALSE(must_be_fed(*graph.find("rate")));
  for (const char* name : {"parts", "parts:1", "^parts"}) CHECK(producer_of(graph, name) == graph.find("parts"));
  CHECK(producer_of(graph, "z:0") == nullptr);
}

TEST_CASE("a name in a function is an argument, an output of a node, or a control edge") {
  Function function{"f", {{"a"}, {"b"}}};
  function.body.add({"b", "Split", {"a"}});
  const detail::NameScope names(function.body, &function);
  CHECK(names.find("b").argument == 1U);
  CHECK(names.find("b").port == detail::InputSource::whole_list);
  CHECK(names.find("^b").node == function.body.find("b"));
  CHECK(names.find("^a").argument == 0U);
  const detail::InputSource output = names.find_strictly("b:output:2");
  CHECK(output.node == function.body.find("b"));
  CHECK(output.output == "output");
  CHECK(output.port == 2);
  check_error([&] { names.find_strictly("c:output:0"); }, Code::invalid_argument, {"c:output:0", "\"f\""});
}

TEST_CASE("a node's attributes lie over the defaults, and its placeholders take the call's values") {
  const Node node{"n", "Op", {}, {{"T", AttributePlaceholder{"U"}}, {"N", AttributePlaceholder{"M"}}, {"_note", true}}};
  const Attributes attributes =
      detail::instantiate_node({{"T", DType::int8}, {"N", 1}, {"keep", true}}, node, {{"U", DType::int32}});
  CHECK(attributes.get<DType>("T") == DType::int32);
  CHECK(attributes.get<bool>("keep"));
  CHECK(attributes.find("_note") == nullptr);
  check_error([&] { attributes.get<Index>("N"); }, Code::invalid_argument, {"does not give \"M\""});
}

TEST_CASE("a post-order finishes each vertex once, after its sources, and reports a cycle") {
  using Vertices = std::vector<std::size_t>;
  const std::vector<Vertices> sources{{2, 1}, {2}, {0}, {1}};
  Vertices finished;
  Vertices cyclic;
  detail::PostOrder order;
  for (const std::size_t start : {0, 3}) {
    order.walk(
        start, [&](std::size_t vertex) { return sources[vertex]; },
        [&](std::size_t vertex) { finished.push_back(vertex); }, [&](std::size_t vertex) { cyclic.push_back(vertex); });
  }
  CHECK(finished == Vertices{2, 1, 0, 3});
  CHECK(cyclic == Vertices{0});
}

}  // namespace runnel::test
