#include "support/checks.hpp"
#include "support/scratch_folder.hpp"

#include <runnel/io/graph_def.hpp>

#include <cmath>
#include <limits>

namespace runnel::test {
namespace {

using namespace std::string_view_literals;

std::string node_with(std::string_view value) {
  return detail::format("node {{ name: 'n' op: 'Op' attr {{ key: 'a' value {{\n{}\n}} }} }}", value);
}

template <class T>
T attribute(std::string_view value) {
  return parse_graph_def(node_with(value)).find("n")->attributes.get<T>("a");
}

}  // namespace

TEST_CASE("a graph that TensorFlow saved as text is the one that it saved in binary") {
  for (const std::string name : {"constants", "functions"}) {
    CAPTURE(name);
    CHECK(serialize_graph_def(read_graph_def(fixture(name + ".pbtxt"))) ==
          serialize_graph_def(read_graph_def(fixture(name + ".pb"))));
  }
}

TEST_CASE("text can be laid out in every way that protobuf allows") {
  const Graph graph = parse_graph_def(
      "\xef\xbb\xbf# größe\r\n"
      "future { list: [1, -2.5e-3, 'x', { a <> }] [some.extension] { b: -inf } }\r\n"
      "node: <name: \"x\"; op: 'Place' \"holder\", # a comment with { and \"\r\n>,\r\n"
      "node [{name:'y' op:'Add' input:['x','x'] input:[]}, {name:'z' op:'NoOp'}]\r\n"
      "versions{producer:27}# no end of line");
  CHECK(graph.find("x")->op == "Placeholder");
  CHECK(graph.find("y")->inputs == std::vector<std::string>{"x", "x"});
  CHECK(graph.nodes().size() == 3);
  CHECK(graph.producer_version() == 27);
}

TEST_CASE("text can spell values in every way that protobuf allows") {
  constexpr float infinity = std::numeric_limits<float>::infinity();
  CHECK(attribute<Dims>("list { i: [0x1F, 017, - 5, 0, -9223372036854775808] }") ==
        Dims{31, 15, -5, 0, std::numeric_limits<Index>::min()});
  CHECK(attribute<std::vector<float>>("list { f: [1.5f, .5, 2., 3, 1E+2, -inf, Infinity, 1e999, 1e-999, 1e39] }") ==
        std::vector<float>{1.5, 0.5, 2, 3, 100, -infinity, infinity, infinity, 0, infinity});
  CHECK(attribute<std::vector<float>>("list { f: [0.01e999, 100e-999] }") == std::vector<float>{infinity, 0});
  CHECK(attribute<float>("f: 3.4028235e+38") == std::numeric_limits<float>::max());
  CHECK(std::isnan(attribute<float>("f: NaN")));
  CHECK(attribute<std::vector<bool>>("list { b: [true, True, t, 1, false, False, f, 0] }") ==
        std::vector{true, true, true, true, false, false, false, false});
  CHECK(attribute<std::vector<DType>>("list { type: [DT_HALF, 3, DT_FLOAT_REF, DT_QUINT8] }") ==
        std::vector{DType::float16, DType::int32, DType::float32, DType::uint8});
  CHECK(static_cast<int>(attribute<DType>("type: 201")) == 201);  // which is no reference to a reference
  CHECK(attribute<std::string>(R"(s: "\a\b\f\n\r\t\v\\\?\'\"\0\1011\x4a\377#")") == "\a\b\f\n\r\t\v\\?'\"\0A1J\377#"sv);
  CHECK(attribute<std::string>(R"(s: '\u0041\u00f6\u20ac\U0001f9e6\ud83e\udde6')") == "Aö€🧦🧦");
  CHECK(attribute<PartialShape>("shape {}") == PartialShape());
  CHECK(attribute<Tensor>("tensor { dtype: DT_UINT64 uint64_val: 18446744073709551615 }").item<std::uint64_t>() ==
        std::numeric_limits<std::uint64_t>::max());
}

TEST_CASE("bad text is refused with its line and column") {
  const auto check = [](std::string_view value, std::string_view message) {
    check_error([&] { parse_graph_def(node_with(value)); }, Code::invalid_argument, {message});
  };
  check("i: 1.5", R"(line 2, column 4: "1.5" is not an integer)");
  check("i: 9223372036854775808", "out of this field's range");
  check("f: 1x", "is not a number");
  check("i 1", R"(line 2, column 3: expected ":", but found "1")");
  check("type: DT_FLOT", R"("DT_FLOT" is not a dtype)");
  check("s: 'open", "line 2, column 4: this string does not end");
  check(R"(s: '\q')", "line 2, column 5: a backslash");
  check(R"(s: '\u12')", "too few digits");
  check("b: yes", "neither true nor false");
  check("list {", R"(expected "}", but the text ends)");
  check("list { i: 1 >", "expected a field's name");

  std::string deep;
  for (int i = 0; i < 100'000; ++i) deep += "func { attr { value { ";
  check(deep, "nest too deeply");
}

TEST_CASE("text that is cut short is refused") {
  const std::string text = node_with(R"(list { s: ["a\x41\101\u00e9", 'b'] f: -1e+3 type: DT_INT8 shape < dim {} > })");
  for (std::size_t size = 1; size < text.size(); ++size) {
    CHECK_THROWS_AS(parse_graph_def(text.substr(0, size)), Error);
  }
}

}  // namespace runnel::test
