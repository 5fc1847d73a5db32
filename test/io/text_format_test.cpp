#include "../../detail/formats/tensorflow/text_format.hpp"
#include "../../detail/formats/protobuf/message.hpp"
#include "support/checks.hpp"
#include "support/scratch_folder.hpp"

#include <runnel/io/graph_def.hpp>
#include <runnel/session/model.hpp>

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
      "library { gradient: [] } debug_info < files: ['a', \"b\"] >\r\n"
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
        std::vector{DType::float16, DType::int32, DType::float32, DType::quint8});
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

TEST_CASE("text that protobuf refuses is not read in some other way") {
  const auto check = [](std::string_view value, std::string_view message) {
    check_error([&] { parse_graph_def(node_with(value)); }, Code::invalid_argument, {message});
  };
  check("tensor { tensor_contents: '' }",
        R"(line 2, column 10: TensorProto has no field "tensor_contents"; did you mean "tensor_content"?)");
  check("shape { dim { length: 2 } }", R"(has no field "length"; it has size, name)");
  check("[an.extension] {}", R"(AttrValue has no field "[an.extension]")");
  check("type: DT_FLOT", R"(did you mean "DT_FLOAT"?)");
  check("type: DT_INVALID_REF", "is not a dtype");
  check("shape { dim { size: 1 size: 2 } }",
        R"(line 2, column 23: the field "size" takes one value, but is given twice)");
  check("tensor { tensor_shape {} tensor_shape {} }", "given twice");
  check("i: 1 f: 2", R"(only one of the fields "i" and "f")");
  check("i: [1, 2]", "takes one value, not a list");
  check("tensor { version_number: 'one' }", "expected an integer");
  check_error([] { attribute<std::vector<float>>("list { f: 1 i: 2 }"); }, Code::invalid_argument, {"mixes types"});

  const auto check_model = [](std::string_view text, std::string_view message) {
    check_error([&] { load_model_from_memory(text); }, Code::invalid_argument, {message});
  };
  check_model("nodes { name: 'x' op: 'NoOp' }",
              R"(line 1, column 1: GraphDef has no field "nodes"; did you mean "node"?)");
  check_model("saver_def { version: V3 }", R"("V3" is not a value of SaverDef.CheckpointFormatVersion)");
  check_model("version: 3", "not a TensorFlow model");
  const auto with_asset = [](std::string_view type, std::string_view fields) {
    return detail::format(
        "collection_def {{ key: 'saved_model_assets' value {{ any_list {{ value {{ [a.com/tensorflow.{}] {{ {} }} }} "
        "}} }} }}",
        type, fields);
  };
  check_model(with_asset("AssetFileDef", "file_name: 'a'"), R"(did you mean "filename"?)");
  check_model(with_asset("AssetFile", "filename: 'a'"), "must hold tensorflow.AssetFileDef");
}

TEST_CASE("each field that TensorFlow has is read, and refused if it is misspelt") {
  const std::string text = bytes_of(fixture("../formats/every_field.txt"));
  const std::string wire = detail::text_to_wire(text, detail::Proto::saved_model);
  CHECK(detail::number_field(wire, detail::FieldsOf{detail::Proto::saved_model}("saved_model_schema_version")) == 1);
  int line = 0;
  for (std::size_t start = 0; start < text.size(); start = text.find('\n', start) + 1) {
    ++line;
    if (text[start] == '}') continue;
    check_error([&] { detail::text_to_wire(std::string(text).insert(start, "q"), detail::Proto::saved_model); },
                Code::invalid_argument, {detail::format("line {}, column 1", line), "has no field"});
  }
  CHECK(line > 300);
}

TEST_CASE("text may hold what TensorFlow skips or merges") {
  const Model model = load_model_from_memory(R"(
    meta_info_def { any_info { [example.com/a.library.Notes] { list: [1, -2.5e-3, 'x', { a <> }] [b.c] { d: -inf } } } }
    graph_def { node { name: "x" op: "NoOp" } }
    object_graph_def { nodes { attributes { name: "of an earlier TensorFlow" } } }
    signature_def { key: "twice" value { outputs { key: "first" value { name: "x" } } } }
    signature_def { key: "twice" value { outputs { key: "last" value { name: "x" } } } })");
  REQUIRE(model.signatures().size() == 1);
  CHECK(model.signature("twice").outputs.at(0).key == "last");

  const std::string list =
      detail::text_to_wire("model_checkpoint_path: 'a' last_preserved_timestamp: 1.5 model_checkpoint_path: 'b'",
                           detail::Proto::checkpoint_state);
  CHECK(detail::bytes_field(list, detail::FieldsOf{detail::Proto::checkpoint_state}("model_checkpoint_path")) == "b");
  check_error([] { detail::text_to_wire("model_checkpoint: 'a'", detail::Proto::checkpoint_state); },
              Code::invalid_argument, {"has no field"});
}

TEST_CASE("a graph is refused if its versions rule Runnel out") {
  const auto parse = [](std::string_view versions) {
    return parse_graph_def(detail::format("{} versions {{ producer: 99999 {} }}", node_with("i: 1"), versions));
  };
  CHECK(parse("min_consumer: 2474 bad_consumers: [17, 2475]").producer_version() == 99999);
  check_error([&] { parse("min_consumer: 2475"); }, Code::invalid_argument, {"min_consumer of 2475", "newer Runnel"});
  check_error([&] { parse("bad_consumers: [17, 2474]"); }, Code::invalid_argument, {"bad_consumers of [17, 2474]"});
}

TEST_CASE("text that is cut short is refused") {
  const std::string text = node_with(R"(list { s: ["a\x41\101\u00e9", 'b'] f: -1e+3 type: DT_INT8 shape < dim {} > })");
  for (std::size_t size = 1; size < text.size(); ++size) {
    CHECK_THROWS_AS(parse_graph_def(text.substr(0, size)), Error);
  }
}

}  // namespace runnel::test
