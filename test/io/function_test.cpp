#include "support/checks.hpp"
#include "support/graphs.hpp"
#include "support/scratch_folder.hpp"

#include <runnel/graph/function.hpp>
#include <runnel/io/graph_def.hpp>

#include <protozero/pbf_reader.hpp>

namespace runnel::test {
namespace {

constexpr std::string_view generic_function = R"(
  node { name: "n" op: "Op" attr { key: "f" value { func { name: "f" attr { key: "N" value { i: 2 } } } } }
         attr { key: "tensors" value { list { tensor { dtype: DT_INT32 int_val: 4 } tensor { dtype: DT_BOOL } } } } }
  library { function {
    signature { name: "f" input_arg { name: "xs" type_attr: "T" number_attr: "N" }
                output_arg { name: "y" type_attr: "T" }
                attr { name: "T" type: "type" default_value { type: DT_DOUBLE } } attr { name: "N" type: "int" } }
    node_def { name: "add" op: "AddN" input: "xs" attr { key: "T" value { placeholder: "T" } } }
    ret { key: "y" value: "add:sum:0" } } })";

/// The `type` of the attribute `key` of a node, as the bytes of a GraphDef have it.
std::int64_t written_type(const std::string& bytes, std::string_view name, std::string_view key) {
  for (protozero::pbf_reader graph(bytes); graph.next(1);) {
    protozero::pbf_reader node = graph.get_message();
    if (!node.next(1) || node.get_string() != name) continue;
    while (node.next(5)) {
      protozero::pbf_reader entry = node.get_message();
      if (!entry.next(1) || entry.get_string() != key || !entry.next(2)) continue;
      if (protozero::pbf_reader value = entry.get_message(); value.next(6)) return value.get_int64();
    }
  }
  return 0;
}

}  // namespace

TEST_CASE("a function library is read, and is the same after it has been written") {
  const Graph read = read_graph_def(fixture("functions.pb"));
  for (const Graph& graph : {read, parse_graph_def(serialize_graph_def(read))}) {
    const auto name = graph.find("StatefulPartitionedCall")->attributes.get<FunctionName>("f").name;
    const Function& function = *graph.find_function(name);
    CHECK(function.arguments.at(0).name == "value");
    CHECK(function.arguments.at(1).dtype == DType::quint8);
    CHECK(function.results.at(0).source.ends_with(":output:0"));
    CHECK(function.targets == std::vector<std::string>{"check"});
    CHECK(function.body.find("sum")->inputs == std::vector<std::string>{"value", "value"});
    CHECK(function.body.producer_version() == graph.producer_version());
    CHECK(graph.find("y")->attributes.get<std::vector<FunctionName>>("branches").size() == 2);
  }
}

TEST_CASE("a function can have attributes") {
  const Graph read = parse_graph_def(generic_function);
  for (const Graph& graph : {read, parse_graph_def(serialize_graph_def(read))}) {
    const Function& function = *graph.find_function("f");
    CHECK(function.arguments.at(0).dtype_attribute == "T");
    CHECK(function.arguments.at(0).count_attribute == "N");
    CHECK(function.defaults.get<DType>("T") == DType::float64);
    CHECK(function.body.find("add")->attributes.get<AttributePlaceholder>("T").name == "T");
    CHECK(graph.find("n")->attributes.get<FunctionName>("f").attributes->get<Index>("N") == 2);
    CHECK(graph.find("n")->attributes.get<std::vector<Tensor>>("tensors").at(0).item<std::int32_t>() == 4);
  }
}

TEST_CASE("quantised dtypes are read and written as they are") {
  const Graph graph = read_graph_def(fixture("functions.pb"));
  CHECK(elements<std::uint8_t>(graph.find("codes")->attributes.get<Tensor>("value")) ==
        std::vector<std::uint8_t>{1, 255});
  CHECK(graph.find("real")->attributes.get<DType>("T") == DType::quint8);
  constexpr std::int64_t quint8 = 12;
  CHECK(written_type(serialize_graph_def(graph), "real", "T") == quint8);
  CHECK(written_type(serialize_graph_def(graph), "codes", "dtype") == quint8);
}

TEST_CASE("a written graph keeps its constants, and its shapes of no dimension") {
  Graph graph = read_graph_def(fixture("constants.pb"));
  graph.add(placeholder("scalar", {}));
  graph.add(placeholder("any"));
  const ScratchFolder folder;
  write_graph_def(folder / "graph.pb", graph);
  const Graph again = read_graph_def(folder / "graph.pb");
  for (const Node& node : graph.nodes()) {
    if (node.op != "Const") continue;
    CHECK(difference(again.find(node.name)->attributes.get<Tensor>("value"), node.attributes.get<Tensor>("value")) ==
          "");
  }
  CHECK(again.find("scalar")->attributes.get<PartialShape>("shape") == PartialShape());
  CHECK(again.find("any")->attributes.get<PartialShape>("shape") == PartialShape::unknown());
}

TEST_CASE("what could not be read is not written") {
  const Graph graph =
      parse_graph_def("node { name: 'n' op: 'Const' attr { key: 'value' value { tensor { dtype: DT_INT4 } } } }");
  check_error([&] { serialize_graph_def(graph); }, Code::unimplemented, {"\"n\"", "\"value\""});
}

TEST_CASE("a function that names two results alike is written as it was read") {
  const std::string written = serialize_graph_def(
      parse_graph_def("node { name: 'n' op: 'NoOp' } "
                      "library { function { signature { name: 'f' output_arg [{ name: 'y' }, { name: 'y' }] } "
                      "ret { key: 'y' value: 'x' } } }"));
  CHECK(parse_graph_def(written).find_function("f")->results[0].source == "x");
}

TEST_CASE("attributes cannot nest without bound") {
  FunctionName function{"f"};
  for (int i = 0; i < 50; ++i) function = {"f", std::make_shared<Attributes>(Attributes{{"g", function}})};
  const std::string bytes = serialize_graph_def(graph_of({{"n", "Op", {}, {{"f", function}}}}));
  check_error([&] { parse_graph_def(bytes); }, Code::invalid_argument, {"nest too deeply"});
}

}  // namespace runnel::test
